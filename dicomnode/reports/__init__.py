"""Findings in, DICOM objects out. `objects` is the way in; `options` alone is light to import."""
