"""A seeded benchmark of decisions under risk, uncertainty and deadlines."""
