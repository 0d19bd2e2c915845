"""Readers of lock files, one for each format."""
