"""Many files in, a folder of results for each."""

import logging
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from dicomnode.errors import DicomnodeError, RefusedError
from dicomnode.files import documents, terminal
from dicomnode.files.folders import FINDINGS, ImageFolders, input_files, write_results
from dicomnode.findings import Findings
from dicomnode.imaging import load_picture
from dicomnode.picture import Picture
from dicomnode.pipeline import Pipeline
from dicomnode.reports.digest import digest_findings
from dicomnode.reports.objects import ResultObject, result_objects
from dicomnode.reports.options import ReportOptions
from dicomnode.text import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    pipeline: Pipeline
    reports: ReportOptions
    mirrored: bool = False
    overwrite: bool = False

    def load(self, path: Path, age_years: float | None) -> Picture:
        """An age in the header comes before `age_years`."""
        picture = load_picture(path, mirrored=self.mirrored)
        return replace(picture, age_years=picture.age_years or age_years)


@dataclass(frozen=True)
class _Outcome:
    document: documents.Document
    findings: Findings | None = None
    objects: tuple[ResultObject, ...] = ()


def analyze_files(paths: list[Path], out: Path, setup: Setup, age_years: float | None = None) -> bool:
    """Whether every file was analysed."""
    files = input_files(paths)
    if not files:
        raise DicomnodeError("There are no files in the folders given.")
    folders, console, refused = ImageFolders(out, setup.overwrite), terminal.plain_console(), []
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        for file in progress.track(files, description="Analysing"):
            outcome, folder = _analyse(file, setup, age_years), folders.new(file)
            write_results(folder, outcome.objects, FINDINGS, outcome.document | {"source": str(file)})
            console.print(f"{printable(file)} -> {printable(folder)}", style="bold")
            if outcome.findings:
                terminal.show(console, outcome.findings, digest_findings(outcome.findings, setup.reports.numbering))
            else:
                refused.append(file)
                console.print(f"Refused: {outcome.document['reason']}", style="yellow")
            console.print()
    console.print(f"{len(files) - len(refused)} analysed, {len(refused)} refused. Results: {printable(out)}")
    return not refused


def _analyse(file: Path, setup: Setup, age_years: float | None) -> _Outcome:
    picture = None
    try:
        picture = setup.load(file, age_years)
        findings = setup.pipeline.analyse(picture)
        objects = tuple(result_objects(findings, picture, setup.reports))
        return _Outcome(documents.findings_document(findings, picture), findings, objects)
    except DicomnodeError as error:
        if picture and not isinstance(error, RefusedError):
            raise  # A missing model or device would stop every other file too.
        reason, uid = str(error), getattr(error, "sop_instance_uid", None)
    except Exception as error:
        # Without the message, which may quote the header.
        log.error("%s in dicomnode, at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        reason, uid = f"A fault in dicomnode ({type(error).__name__}) stopped the work on this file.", None
    return _Outcome(documents.refused_findings(reason, picture.source.SOPInstanceUID if picture else uid))
