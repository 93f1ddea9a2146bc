"""Scene tools for any Houdini-like host: outlines, plans, edits and reverts."""
