"""Production work in Houdini: what each ability promises, and the logic that needs no `hou`."""
