"""A result in sentences, which the SR, the overlay and the PDF share."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from dicomnode import __version__, fdi
from dicomnode.findings import (
    Comparison,
    Findings,
    ModelIdentity,
    OcclusalComparison,
    OcclusalFindings,
    PanoramicComparison,
    PanoramicFindings,
    Tooth,
    ToothMovement,
)
from dicomnode.picture import Picture
from dicomnode.reports.options import Numbering
from dicomnode.reports.wording import SIDE_ASSUMED, STAGES, Wording, signed, unstaged_kind

_FEW_TEETH = 8
_RULES = {
    "bone-loss": "Rule bone-loss: percentages are bone lost beyond the healthy 2 mm below the CEJ, as a share of the "
    "root. The worse side counts. Stage 0 up to 8%, I below 15%, II from 15% to 33%, III above.",
    "paper": "Rule paper: percentages are the distance from the CEJ to the crest as a share of the root, healthy "
    "distance included. The worse side counts. Stage I below 15%, II from 15% to 33%, III above.",
}
_NO_DEVICE = "Not a medical device and not clinically validated. Provisional until a clinician confirms it."
_PANORAMIC_LIMITS = (
    "A radiograph cannot tell stage III from IV, nor why a tooth is missing. Third molars and implants do not count "
    "toward the patient's stage. Smoking and diabetes can raise the grade and are not known here. Caries and other "
    "disease are not looked for."
)
_SIDE_LIMIT = "Side assumed: if the photograph is mirrored the other way, left and right tooth numbers swap."


@dataclass(frozen=True)
class Digest:
    title: str
    headline: str
    details: tuple[str, ...]
    method: str
    limits: str
    model: ModelIdentity
    wording: Wording
    unmeasured: tuple[str, ...] = ()

    @property
    def warning(self) -> str:
        research = ["research use only"] * self.model.research_use_only
        return ", ".join(["Unverified AI output", *research, *[SIDE_ASSUMED] * self.wording.side_assumed])

    @property
    def provenance(self) -> str:
        numbers = "FDI" if self.wording.numbering == "fdi" else "Universal"
        model = self.model
        return (
            f"{numbers} tooth numbers. dicomnode {__version__}, "
            f"model {model.name} {model.version}, weights {model.digest[:12]}."
        )

    @property
    def is_ascii(self) -> bool:
        return "".join([self.provenance, self.method, *self.details, *self.unmeasured]).isascii()


def digest_findings(findings: Findings, numbering: Numbering) -> Digest:
    wording = Wording.of(findings, numbering)
    return _panoramic(findings, wording) if isinstance(findings, PanoramicFindings) else _occlusal(findings, wording)


def digest_comparison(comparison: Comparison, before: Picture, after: Picture, numbering: Numbering) -> Digest:
    dates = f"Earlier image: {before.taken or 'no date'}. Later image: {after.taken or 'no date'}."
    if isinstance(comparison, PanoramicComparison):
        return _progression(comparison, dates, Wording.of(comparison.after, numbering))
    side_assumed = comparison.before.side_assumed or comparison.after.side_assumed
    return _movement(comparison, dates, Wording(numbering, None, side_assumed))


def stage_headline(findings: PanoramicFindings) -> str:
    summary = findings.summary
    if all(tooth.kind == "implant" for tooth in findings.teeth):
        return "No natural teeth found" if findings.teeth else "No teeth found"
    if summary.stage is None:
        return f"No stage: {'mixed dentition' if summary.mixed_dentition else 'too few teeth could be measured'}"
    if summary.stage == 0:
        isolated = any(tooth.stage for tooth in findings.teeth)
        return "Stage 0: isolated bone loss only" if isolated else "Stage 0: no definite bone loss"
    stage = "III/IV" if summary.stage == 3 else STAGES[summary.stage]
    extent = "molar-incisor pattern" if summary.extent == "molar-incisor" else summary.extent
    return ", ".join(filter(None, [f"Stage {stage} bone loss", extent, summary.grade and f"grade {summary.grade}"]))


def _listed(topic: str, items: Iterable[str]) -> str:
    joined = ", ".join(items)
    return f"{topic}: {joined}." if joined else ""


def _teeth(count: int) -> str:
    return "1 tooth" if count == 1 else f"{count} teeth"


def _sentences(*candidates: str) -> tuple[str, ...]:
    return tuple(filter(None, candidates))


def _panoramic(findings: PanoramicFindings, wording: Wording) -> Digest:
    summary, teeth = findings.summary, {tooth.fdi: tooth for tooth in findings.teeth}

    def with_figure(tooth: Tooth) -> str:
        return f"{wording.name(tooth.fdi)} ({wording.percent(tooth, tooth.stage) or 'not measurable'})"

    stageable = [tooth for tooth in findings.teeth if not unstaged_kind(tooth)]
    isolated = [tooth for tooth in stageable if tooth.stage and not summary.stage]
    angular = (
        f"{wording.name(tooth.fdi)} {side}"
        for tooth in findings.teeth
        for side, site in tooth.sites.items()
        if site.angular_defect
    )
    measured = sum(bool(tooth.sites) for tooth in stageable)
    missing = list(map(wording.name, summary.missing_teeth))
    if len(remaining := sorted(set(fdi.PERMANENT) - set(summary.missing_teeth))) <= _FEW_TEETH:
        missing = [f"all but {wording.names(remaining)}"] if remaining else []
    details = _sentences(
        _listed("Worst teeth", (with_figure(teeth[number]) for number in summary.worst_teeth)),
        _listed("Loss that makes no stage for the patient", map(with_figure, isolated)),
        _listed("Angular defects", angular),
        _listed("Implants", (with_figure(tooth) for tooth in findings.teeth if tooth.kind == "implant")),
        "Mixed dentition: primary teeth are not staged." if summary.mixed_dentition else "",
        _listed("Permanent teeth not seen" if summary.mixed_dentition else "Missing teeth", missing),
        f"Erupted permanent teeth measured: {measured} of {len(stageable)}." if stageable else "",
        "No grade: the patient's age is unknown." if summary.stage and not summary.grade else "",
        *map(wording.renumbered, findings.notes),
    )
    by_reason = defaultdict(list)
    for tooth in findings.teeth:
        if tooth.not_measurable:
            reason = re.sub(r"^mesial: (.+); distal: \1$", r"\1", tooth.not_measurable)
            by_reason[wording.renumbered(reason)].append(tooth.fdi)
    unmeasured = tuple(f"{wording.names(numbers)} ({reason})" for reason, numbers in by_reason.items())
    limits = f"{_NO_DEVICE} {_PANORAMIC_LIMITS}"
    title = "Periodontal bone levels"
    return Digest(
        title, stage_headline(findings), details, _RULES[summary.rule], limits, findings.model, wording, unmeasured
    )


def _photograph_limits(wording: Wording, *more: str) -> str:
    return " ".join([_NO_DEVICE, *more, *[_SIDE_LIMIT] * wording.side_assumed])


def _occlusal(findings: OcclusalFindings, wording: Wording) -> Digest:
    found = sorted((tooth.fdi for tooth in findings.teeth), key=fdi.slot)
    taken = {fdi.slot(number) for number in found}
    between = range(min(taken), max(taken)) if taken else ()
    rugae = "no rugae" if findings.rugae is None else "the rugae"
    details = _sentences(
        _listed("Permanent teeth", (wording.name(number) for number in found if not fdi.is_primary(number))),
        _listed("Primary teeth", (wording.name(number) for number in found if fdi.is_primary(number))),
        _listed("Not seen between them", (wording.name(fdi.PERMANENT[slot]) for slot in between if slot not in taken)),
        *map(wording.renumbered, findings.notes),
    )
    method = "Teeth and palatal rugae are outlined on an upper occlusal photograph. Nothing is measured."
    headline = f"{_teeth(len(found))} and {rugae} found"
    return Digest("Teeth and rugae", headline, details, method, _photograph_limits(wording), findings.model, wording)


def _progression(comparison: PanoramicComparison, dates: str, wording: Wording) -> Digest:
    changes = sorted(
        (change.before_percent - change.after_percent, change.fdi) for change in comparison.teeth if change.changed
    )
    lost = [f"{wording.name(number)} ({signed(-gain)})" for gain, number in changes if gain < 0]
    gained = [f"{wording.name(number)} ({signed(-gain)})" for gain, number in changes if gain > 0]
    parts = _sentences(
        f"bone lost at {_teeth(len(lost))}" if lost else "",
        f"bone gained at {_teeth(len(gained))}" if gained else "",
        f"{_teeth(len(comparison.lost_teeth))} no longer found" if comparison.lost_teeth else "",
    )
    unchanged = "no change beyond repeatability" if comparison.teeth else "no tooth could be measured on both"
    details = _sentences(
        dates,
        f"Years between: {comparison.years:.1f}." if comparison.years else "",
        _listed("Bone lost, in points", lost),
        _listed("Bone gained, in points", gained),
        _listed("No longer found", map(wording.name, comparison.lost_teeth)),
        f"Earlier: {stage_headline(comparison.before)}. Later: {stage_headline(comparison.after)}.",
        f"Compared {_teeth(len(comparison.teeth))}.",
    )
    method = (
        "Changes are in points of crest percentage, the distance from the CEJ to the crest as a share of the root, at "
        f"the site that changed most. Plus is loss. Up to {comparison.repeatability:.1f} points is no change, "
        "and more where a site is unclear."
    )
    limits = f"{_NO_DEVICE} A different position of the head can look like a change."
    headline = (", ".join(parts) or unchanged).capitalize()
    return Digest("Change in bone levels", headline, details, method, limits, comparison.after.model, wording)


def _movement(comparison: OcclusalComparison, dates: str, wording: Wording) -> Digest:
    def with_figures(tooth: ToothMovement) -> str:
        turned = abs(tooth.rotation_degrees) > (comparison.noise_floor_degrees or 180)
        turn = f" and {signed(tooth.rotation_degrees)} degrees" if turned else ""
        return f"{wording.name(tooth.fdi)} ({tooth.shift_percent:.1f}%{turn})"

    moved = sorted((tooth for tooth in comparison.teeth if tooth.moved), key=lambda tooth: -tooth.shift_percent)
    still = "No movement above the noise floor" if comparison.teeth else "No tooth was found on both"
    details = _sentences(
        dates,
        _listed("Moved", map(with_figures, moved)),
        f"Compared {_teeth(len(comparison.teeth))}.",
        *map(wording.renumbered, comparison.notes),
    )
    turn = f", or a turn of {comparison.noise_floor_degrees:.0f} degrees" if comparison.noise_floor_degrees else ""
    method = (
        f"Superimposed on the rugae and the palate. Shifts are a share of {comparison.reference_width}. The noise "
        f"floor is {comparison.noise_floor_percent:.1f}%{turn}, and higher for a tooth that looks different. "
        "Rotation is clockwise on the overlay."
    )
    limits = _photograph_limits(wording, "A change of camera angle can look like movement.")
    headline = f"{_teeth(len(moved))} moved" if moved else still
    return Digest("Tooth movement", headline, details, method, limits, comparison.after.model, wording)
