"""The space of a shot: how its camera moves, and the captured worlds that it is set in."""
