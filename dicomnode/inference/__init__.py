"""Loading and running networks: the only package that knows about devices and precision."""
