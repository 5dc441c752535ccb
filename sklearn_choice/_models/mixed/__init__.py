"""The mixed logit: random coefficients, integrated out by simulation."""
