"""Scene tasks on which models are compared."""
