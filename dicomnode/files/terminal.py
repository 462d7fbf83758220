"""Results as text and tables."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from dicomnode.findings import Comparison, Findings, OcclusalComparison, PanoramicFindings, Tooth
from dicomnode.reports.digest import Digest
from dicomnode.reports.wording import STAGES, Wording, signed, unstaged_kind


def plain_console() -> Console:
    """It reads no markup, so a file's name stays text, and it leaves long paths whole."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    result = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        result.add_row(*row)
    return result


def show(console: Console, result: Findings | Comparison, digest: Digest) -> None:
    if result.teeth:
        console.print(_table_of(result, digest.wording), soft_wrap=False)
    console.print(digest.headline, style="bold")
    console.print("\n".join([*digest.details, f"{digest.warning}."]))


def _table_of(result: Findings | Comparison, wording: Wording) -> Table:
    name = wording.name
    if isinstance(result, PanoramicFindings):
        columns = "Tooth", "Stage", "Bone loss", "Crest, mesial", "Crest, distal", "Remark"
        return table(columns, ([name(tooth.fdi), *_levels(tooth, wording)] for tooth in result.teeth))
    if isinstance(result, Findings):
        return table(("Tooth", "Confidence"), ([name(tooth.fdi), f"{tooth.confidence:.2f}"] for tooth in result.teeth))
    if isinstance(result, OcclusalComparison):
        movements = (
            [
                name(tooth.fdi),
                f"{tooth.shift_percent:.1f}%" + ("" if tooth.shift_mm is None else f", about {tooth.shift_mm:.1f} mm"),
                signed(tooth.rotation_degrees),
                "yes" if tooth.moved else "no",
            ]
            for tooth in result.teeth
        )
        return table(("Tooth", "Shift", "Rotation, degrees", "Moved"), movements)
    changes = (
        [
            f"{name(change.fdi)} {change.site}",
            f"{change.before_percent:.1f}%",
            f"{change.after_percent:.1f}%",
            signed(change.after_percent - change.before_percent, 1) if change.changed else "none",
            signed(change.change_per_year, 1) if change.changed and change.change_per_year is not None else "",
        ]
        for change in result.teeth
    )
    return table(("Site", "Crest before", "Crest after", "Change", "A year"), changes)


def _levels(tooth: Tooth, wording: Wording) -> list[str]:
    sites = (tooth.mesial, tooth.distal)
    angular = [f"{side} angular defect" for side, site in tooth.sites.items() if site.angular_defect]
    remarks = [unstaged_kind(tooth), *angular, wording.renumbered(tooth.not_measurable or "")]
    return [
        "" if tooth.stage is None else STAGES[tooth.stage],
        "" if tooth.bone_loss_percent is None else f"{tooth.bone_loss_percent:.1f}%",
        *(f"{site.crest_percent:.1f}%" if site else "" for site in sites),
        "; ".join(filter(None, remarks)),
    ]
