"""The parts that every piece of Synapse stands on. Import them from their own modules."""
