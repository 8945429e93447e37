"""A streaming Bayesian monitor."""
