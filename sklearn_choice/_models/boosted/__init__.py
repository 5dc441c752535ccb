"""Utilities from boosted trees."""
