"""Whether a file or a conda record fits an interpreter and a platform."""
