"""The model folders that ship with dicomnode."""
