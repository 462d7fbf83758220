"""Training and evaluation of the panoramic model."""
