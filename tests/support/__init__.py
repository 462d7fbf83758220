"""Real peers and source objects for the tests and benchmarks."""
