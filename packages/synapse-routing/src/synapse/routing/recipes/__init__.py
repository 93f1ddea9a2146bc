"""Recipes: data files that each describe a complete network."""
