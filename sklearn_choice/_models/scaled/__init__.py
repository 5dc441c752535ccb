"""Scales on utility, which any family may take, and the search that nests share with them."""
