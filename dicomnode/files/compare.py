"""Two files of one patient in, their comparison out."""

from dataclasses import replace
from pathlib import Path

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.files import documents, terminal
from dicomnode.files.analyze import Setup
from dicomnode.files.folders import COMPARISON, earlier_results, remove_results, write_results, writing_to
from dicomnode.imaging.header import different_patients
from dicomnode.picture import Picture
from dicomnode.reports.digest import digest_comparison
from dicomnode.reports.objects import comparison_objects
from dicomnode.text import printable


def compare_files(
    earlier: Path,
    later: Path,
    out: Path,
    setup: Setup,
    *,
    years: float | None = None,
    age_years: float | None = None,
    same_patient: bool = False,
) -> bool:
    """Whether they could be compared. `age_years` is the age at the later one."""
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        if earlier_results(out) and not setup.overwrite:
            raise DicomnodeError(f"{out} holds results already. Choose another folder, or add --overwrite.")
        remove_results(out)
    console, sources = terminal.plain_console(), {"before": str(earlier), "after": str(later)}
    try:
        before, after = _load("BEFORE", earlier, setup, None), _load("AFTER", later, setup, age_years)
        if after.age_years and years and not before.age_years:
            before = replace(before, age_years=max(after.age_years - years, 0) or None)
        _check_pair(before, after, years, same_patient)
        comparison = setup.pipeline.compare(before, after, years)
    except RefusedError as refusal:
        write_results(out, (), COMPARISON, documents.refused_comparison(str(refusal)) | sources)
        console.print(f"Refused: {refusal}", style="yellow")
        return False
    objects = comparison_objects(comparison, before, after, setup.reports)
    write_results(out, objects, COMPARISON, documents.comparison_document(comparison, before, after) | sources)
    terminal.show(console, comparison, digest_comparison(comparison, before, after, setup.reports.numbering))
    console.print(f"Results: {printable(out)}")
    return True


def _load(role: str, path: Path, setup: Setup, age_years: float | None) -> Picture:
    try:
        return setup.load(path, age_years)
    except DicomnodeError as error:
        raise RefusedError(f"{role}: {error}") from error


def _check_pair(before: Picture, after: Picture, years: float | None, same_patient: bool) -> None:
    if not same_patient and different_patients(before.source, after.source):
        raise RefusedError("The headers name two different patients. If one patient has two IDs, add --same-patient.")
    if years is None and before.taken and after.taken and before.taken > after.taken:
        raise RefusedError(
            f"BEFORE is dated {before.taken} and AFTER {after.taken}. Swap them or, if a date is wrong, give --years."
        )
