"""The host for a running Houdini. `abilities`, `tools` and `commands` import without `hou`."""
