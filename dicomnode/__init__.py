"""A dental AI node for a PACS."""

__version__ = "0.1.0"
