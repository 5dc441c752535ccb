"""Moved to `_docstrings`."""

from sklearn_choice._docstrings import documented

__all__ = ["documented"]
