"""A Synapse host that works on Houdini scene files without Houdini."""
