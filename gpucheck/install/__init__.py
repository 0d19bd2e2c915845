"""Applies the steps of a plan: each takes an environment and returns the next."""
