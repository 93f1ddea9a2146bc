"""Reads Houdini scene files without Houdini."""
