"""Which results a peer gets, and how they are written."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

ObjectKind = Literal["seg", "sr", "overlay", "pdf"]
ALL_KINDS: tuple[ObjectKind, ...] = get_args(ObjectKind)
Numbering = Literal["fdi", "universal"]
SegEncoding = Literal["auto", "uncompressed", "deflate", "jpeg2000"]
OverlayEncoding = Literal["uncompressed", "jpeg"]


class ReportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    objects: tuple[ObjectKind, ...] = Field(default=("seg", "sr", "overlay"), min_length=1)
    numbering: Numbering = "fdi"
    """Of teeth in labels and text. The codes are the same either way."""
    seg_encoding: SegEncoding = "auto"
    """By default uncompressed, but JPEG 2000 where frames do not fill whole bytes, which OHIF 3.13 scrambles."""
    seg_geometry: bool = True
    """Give the SEG pixel measures and a plane orientation, without which OHIF cannot show it."""
    overlay_encoding: OverlayEncoding = "uncompressed"
