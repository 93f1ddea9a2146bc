"""Puts Synapse into Houdini and its clients, starts it there, and checks the result."""
