"""The fixed-effects logit."""
