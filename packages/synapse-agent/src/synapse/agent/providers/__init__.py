"""Where models are, and how each kind of server is spoken to."""
