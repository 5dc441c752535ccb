"""A model, in any wrapper, on some data."""
