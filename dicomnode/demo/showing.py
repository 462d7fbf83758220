"""The demo's table, read from the SR that the PACS received."""

from pydicom import Dataset
from pydicom.sr.coding import Code
from rich.console import Console

from dicomnode.files.terminal import table
from dicomnode.reports import codes
from dicomnode.reports.codes import DCM, PRIVATE, SCT
from dicomnode.reports.wording import STAGES

_COLUMNS = {
    "Finding": DCM.TrackingIdentifier,
    "Stage": SCT.Stage,
    "Bone loss, %": PRIVATE["LOSS"],
    "Crest, %": PRIVATE["CREST"],
    "Certainty, %": DCM.CertaintyOfFinding,
    "Not measurable": PRIVATE["NOT-MEASURABLE"],
}
_STAGES = {code.value: stage for code, stage in zip(codes.TOOTH_STAGES, STAGES, strict=True)}


def show_report(console: Console, sr: Dataset) -> None:
    groups = [group for part in _named(sr, DCM.ImagingMeasurements) for group in _named(part, DCM.MeasurementGroup)]
    columns = {title: [_value(group, name) for group in groups] for title, name in _COLUMNS.items()}
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    if filled:
        console.print(table(list(filled), zip(*filled.values(), strict=True)), soft_wrap=False)
    console.print(_value(_named(sr, codes.QUALITATIVE_EVALUATIONS)[0], DCM.Summary), soft_wrap=False)


def _named(container: Dataset, name: Code) -> list[Dataset]:
    return [item for item in container.ContentSequence if item.ConceptNameCodeSequence[0].CodeValue == name.value]


def _value(container: Dataset, name: Code) -> str:
    for item in _named(container, name):
        if item.ValueType == "NUM":
            return f"{item.MeasuredValueSequence[0].NumericValue:.1f}"
        return str(item.TextValue if item.ValueType == "TEXT" else _STAGES[item.ConceptCodeSequence[0].CodeValue])
    return ""
