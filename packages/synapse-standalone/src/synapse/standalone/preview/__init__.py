"""Preview pictures of a USD stage, path traced by Mitsuba in a child process.

`renderer`, `child`, `handover` and `order` run in the host. Every other module runs only in the child.
"""
