"""The estimators: what all share, and a package per family."""
