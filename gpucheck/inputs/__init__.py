"""Readers of targets and files. Each returns a frozen `Declared`, and their sum becomes the plan."""
