"""All that passes from analysis to reports.

Every array here holds points, of shape (2,) or (N, 2), as dicomnode.geometry defines them.
Analysis gives them in the pixels of the upright picture; `mapped` takes them to the stored ones.
"""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from dicomnode.geometry import Array, transform

ToothKind = Literal["tooth", "crowned", "implant", "root", "unerupted"]
"""A primary tooth is told by its number. A pontic is no tooth."""
StagingRule = Literal["bone-loss", "paper"]


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    version: str
    digest: str
    """SHA-256 of the weights, in hexadecimal."""
    research_use_only: bool


@dataclass(frozen=True)
class Site:
    """The bone level on one side of a tooth."""

    cej: Array
    bone: Array
    crest_percent: float
    bone_loss_percent: float
    uncertainty: float
    """The expected error of crest_percent, in points."""
    angular_defect: bool = False


@dataclass(frozen=True)
class Tooth:
    """On a photograph, only the first four fields are set."""

    fdi: int
    kind: ToothKind
    outline: Array
    confidence: float
    """From 0 to 1, that this is a tooth with this number."""
    axis: Array | None = None
    """The ends of the principal axis of inertia, the crown's first."""
    apex: Array | None = None
    mesial: Site | None = None
    distal: Site | None = None
    axis_percent: float | None = None
    """The crest percentage where the axis crosses the jaw's CEJ and bone lines."""
    stage: int | None = None
    """0 to 3. None where there is no site, and for an implant, which has percentages only."""
    not_measurable: str | None = None
    """Why a tooth on a panoramic lacks one site or both, in words."""

    @property
    def sites(self) -> dict[str, Site]:
        return {side: site for side, site in (("mesial", self.mesial), ("distal", self.distal)) if site}

    @property
    def crest_percent(self) -> float | None:
        return max((site.crest_percent for site in self.sites.values()), default=None)

    @property
    def bone_loss_percent(self) -> float | None:
        return max((site.bone_loss_percent for site in self.sites.values()), default=None)

    @property
    def uncertainty(self) -> float | None:
        """That of the worse site."""
        worse = max(self.sites.values(), key=lambda site: site.crest_percent, default=None)
        return worse.uncertainty if worse else None


@dataclass(frozen=True)
class LevelLine:
    """An open line along a run of neighbouring teeth. A jaw with gaps has several of each level."""

    level: Literal["bone", "cej"]
    jaw: Literal["upper", "lower"]
    points: Array


@dataclass(frozen=True)
class Summary:
    stage: int | None
    """0 to 3, where 3 reads "III/IV". None in a mixed dentition, and where too few teeth could be measured."""
    extent: Literal["localised", "generalised", "molar-incisor"] | None
    grade: Literal["A", "B", "C"] | None
    worst_teeth: tuple[int, ...]
    missing_teeth: tuple[int, ...]
    """Permanent places with no natural tooth, those that hold an implant among them."""
    mixed_dentition: bool
    rule: StagingRule


@dataclass(frozen=True)
class PanoramicFindings:
    kind: ClassVar[str] = "panoramic"

    model: ModelIdentity
    teeth: tuple[Tooth, ...]
    """By FDI number, each number at most once. Empty for a mouth with no teeth."""
    lines: tuple[LevelLine, ...]
    summary: Summary
    shape_fit: float | None
    """From 0 to 1, how well the teeth agree with the shape model. None where there are none."""
    notes: tuple[str, ...] = ()
    """Sentences that the reader must see, such as that a tooth was found but left without a number."""


@dataclass(frozen=True)
class OcclusalFindings:
    kind: ClassVar[str] = "upper-occlusal"

    model: ModelIdentity
    teeth: tuple[Tooth, ...]
    rugae: Array | None
    side_assumed: bool
    notes: tuple[str, ...] = ()


Findings = PanoramicFindings | OcclusalFindings


@dataclass(frozen=True)
class BoneChange:
    """The site of a tooth that changed most, in points of crest percentage. Positive is loss."""

    fdi: int
    site: str
    before_percent: float
    after_percent: float
    change_per_year: float | None
    changed: bool
    """True only beyond the measured repeatability."""


@dataclass(frozen=True)
class PanoramicComparison:
    before: PanoramicFindings
    after: PanoramicFindings
    teeth: tuple[BoneChange, ...]
    lost_teeth: tuple[int, ...]
    years: float | None
    repeatability: float
    """In points of crest percentage."""


@dataclass(frozen=True)
class ToothMovement:
    """In the pixels of the earlier picture."""

    fdi: int
    start: Array
    end: Array
    outline_after: Array
    rotation_degrees: float
    """Clockwise on the screen."""
    shift_percent: float
    """As a share of the comparison's reference width."""
    shift_mm: float | None
    moved: bool
    """True only above the noise floor."""


@dataclass(frozen=True)
class OcclusalComparison:
    """`before` and `after` are each in their own picture's pixels, so `mapped` suits only the parts."""

    before: OcclusalFindings
    after: OcclusalFindings
    after_to_before: tuple[tuple[float, ...], ...]
    """A 3x3 matrix."""
    teeth: tuple[ToothMovement, ...]
    reference_width: str
    """The anatomical width that shifts are a share of, in words."""
    noise_floor_percent: float
    noise_floor_degrees: float | None = None
    """A tooth that has turned further than this has moved, whatever its shift."""
    notes: tuple[str, ...] = ()


Comparison = PanoramicComparison | OcclusalComparison

T = TypeVar("T")


def mapped(found: T, matrix: Array) -> T:
    """Findings, or any part of them, with every point moved by `matrix`."""

    def move(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return transform(matrix, value)
        if isinstance(value, tuple):
            return tuple(move(item) for item in value)
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{field.name: move(getattr(value, field.name)) for field in fields(value)})
        return value

    moved: T = move(found)
    return moved
