"""The worker processes, which alone touch pixels, and what keeps them busy."""
