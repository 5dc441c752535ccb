"""Warnings that a fit can give."""

__all__ = ["OmittedTermWarning", "SeparationWarning"]


class SeparationWarning(UserWarning):
    """Some terms predict choices perfectly, so they have no finite estimate."""


class OmittedTermWarning(UserWarning):
    """Some terms were left out of the model."""
