"""A dental AI node for a PACS."""

__version__ = "0.2.0"
