"""Pictures of a scene: what a host must do to make them, the tools that ask, and the checks on the result."""
