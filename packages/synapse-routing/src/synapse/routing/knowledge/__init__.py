"""Answers from the user's own Houdini help, studio notes and our how-to notes."""
