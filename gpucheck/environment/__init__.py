"""What an environment on this machine already holds."""
