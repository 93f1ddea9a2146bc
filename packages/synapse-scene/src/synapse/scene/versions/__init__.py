"""Two versions of a scene: what differs, who changed it, and taking some of it back."""
