"""One page for whoever takes over a shot."""
