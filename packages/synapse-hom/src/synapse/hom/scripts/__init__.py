"""Scripts that a child hython runs by their path."""
