"""How teeth and their figures are written, the same in every object."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dicomnode import fdi
from dicomnode.findings import Findings, PanoramicFindings, Site, StagingRule, Tooth
from dicomnode.reports.options import Numbering

STAGES = ("0", "I", "II", "III")
SIDE_ASSUMED = "side assumed"
# Whole numbers that the legend gives to the stage next door.
_MISLEADING_WHEN_ROUNDED = {(1, 8), (1, 15), (3, 33)}
_FDI_NUMBER = r"(?<![\d.])\b([1-4][1-8]|[5-8][1-5])\b(?!%|\.\d| teeth)"
_UNSTAGED_KINDS = {"implant": "implant", "root": "root remnant", "unerupted": "unerupted"}


def _round_the_mouth(chart: tuple[int, ...]) -> list[int]:
    upper = [number for number in chart if fdi.is_upper(number)]
    return upper + [number for number in reversed(chart) if number not in upper]


_UNIVERSAL = {number: f"#{place}" for place, number in enumerate(_round_the_mouth(fdi.PERMANENT), 1)} | {
    number: f"#{chr(letter)}" for letter, number in enumerate(_round_the_mouth(fdi.PRIMARY), ord("A"))
}


def unstaged_kind(tooth: Tooth) -> str | None:
    """What it is, where that alone rules out a stage."""
    return _UNSTAGED_KINDS.get(tooth.kind, "primary" if fdi.is_primary(tooth.fdi) else None)


def signed(value: float, decimals: int = 0) -> str:
    return f"{value:+z.{decimals}f}"


@dataclass(frozen=True)
class Wording:
    numbering: Numbering
    rule: StagingRule | None
    """None for a photograph."""
    side_assumed: bool

    @classmethod
    def of(cls, findings: Findings, numbering: Numbering) -> "Wording":
        if isinstance(findings, PanoramicFindings):
            return cls(numbering, findings.summary.rule, side_assumed=False)
        return cls(numbering, None, findings.side_assumed)

    def name(self, number: int) -> str:
        """A Universal number has a # so that nobody takes it for an FDI number."""
        return str(number) if self.numbering == "fdi" else _UNIVERSAL[number]

    def names(self, numbers: Iterable[int]) -> str:
        return ", ".join(map(self.name, numbers))

    @property
    def figure_name(self) -> str:
        """The percentage that the rule stages, which is the one shown beside a stage."""
        return "crest percentage" if self.rule == "paper" else "bone loss"

    def percent(self, measured: Tooth | Site, stage: int | None = None) -> str:
        value = measured.crest_percent if self.rule == "paper" else measured.bone_loss_percent
        if value is None:
            return ""
        return f"{value:.1f}%" if (stage, round(value)) in _MISLEADING_WHEN_ROUNDED else f"{value:.0f}%"

    def renumbered(self, sentence: str) -> str:
        """The analysis names teeth by their FDI numbers in its reasons and notes."""
        return re.sub(_FDI_NUMBER, lambda match: self.name(int(match[0])), sentence)

    def label(self, tooth: Tooth) -> str:
        """Such as "36, stage II, 22%"."""
        parts = [self.name(tooth.fdi), unstaged_kind(tooth)]
        if self.rule:
            parts.append(None if tooth.stage is None else f"stage {STAGES[tooth.stage]}")
            parts.append(self.percent(tooth, tooth.stage))
            if len(tooth.sites) == 1:
                parts.append(f"{next(iter(tooth.sites))} only")
            if any(site.angular_defect for site in tooth.sites.values()):
                parts.append("angular defect")
            if not tooth.sites and unstaged_kind(tooth) in (None, "implant"):
                parts.append("not measurable")
        if self.side_assumed:
            parts.append(SIDE_ASSUMED)
        return ", ".join(filter(None, parts))
