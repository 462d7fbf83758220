"""HTTP: health, metrics, the status page, and STOW-RS in and out."""
