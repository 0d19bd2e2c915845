"""Container images, and the system packages in them or on a host."""
