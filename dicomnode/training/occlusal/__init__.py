"""Training and scoring the networks for upper occlusal photographs."""
