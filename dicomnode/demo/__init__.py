"""A PACS and the node on loopback, to show the whole way once."""
