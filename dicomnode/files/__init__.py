"""The pipeline on files: what `analyze` and `compare` do."""
