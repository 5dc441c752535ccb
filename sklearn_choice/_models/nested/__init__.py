"""The nested logit, with two levels."""
