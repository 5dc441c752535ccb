"""Likelihoods and the solver. Arrays go in and sums over cases come out; no pandas."""
