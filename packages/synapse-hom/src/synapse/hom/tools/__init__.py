"""Tools that need Houdini. They load without it, and then say so."""
