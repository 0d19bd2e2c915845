"""A model of the dynamic loader. It says which libraries and symbols would be found, and runs nothing."""
