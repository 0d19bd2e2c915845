"""What reading files and applying steps can run into, as values. `rules/problems/` words them."""
