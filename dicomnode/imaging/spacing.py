"""The size and shape of a pixel, where the header gives plausible ones."""

from pydicom import Dataset

_RADIOGRAPH_KEYWORDS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_PHOTOGRAPH_SPAN_MM = 40, 150
_PRINT_DPI = 72, 96, 150, 180, 240, 300, 350, 600


def pixel_aspect(header: Dataset) -> float:
    """A stored pixel's height over its width. It is 1 for what is nearly square or absurd."""
    height, width = _first_pair(header, *_RADIOGRAPH_KEYWORDS, "PixelAspectRatio") or (1, 1)
    aspect = height / width
    return aspect if 1.02 < max(aspect, 1 / aspect) <= 4 else 1


def radiograph_spacing(header: Dataset) -> float | None:
    """In millimetres, along the finer axis. The analysis checks it against the size of the teeth."""
    pair = _first_pair(header, *_RADIOGRAPH_KEYWORDS)
    if not pair:
        return None
    magnification = header.get("EstimatedRadiographicMagnificationFactor")
    at_detector = _first_pair(header, "ImagerPixelSpacing") == pair
    return min(pair) / (magnification if at_detector and isinstance(magnification, float) and magnification > 1 else 1)


def photograph_spacing(header: Dataset) -> float | None:
    """Only a calibration in the patient is a scale. Converters write placeholders, such as 1\\1 or a print size."""
    pair = _first_pair(header, "PixelSpacing")
    least, most = _PHOTOGRAPH_SPAN_MM
    if not pair or any(abs(pair[0] * dpi / 25.4 - 1) < 0.001 for dpi in _PRINT_DPI):
        return None
    return min(pair) if least <= min(pair) * max(header.Rows, header.Columns) <= most else None


def _first_pair(header: Dataset, *keywords: str) -> tuple[float, float] | None:
    pairs = (header[keyword].value for keyword in keywords if keyword in header and header[keyword].VM == 2)
    return next(((float(pair[0]), float(pair[1])) for pair in pairs if min(pair) > 0), None)
