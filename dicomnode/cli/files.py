"""`analyze`, `compare` and `demo`."""

import gc
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from dicomnode.files.analyze import Setup

commands = typer.Typer()


def _years(value: float | None) -> float | None:
    if value is not None and not (math.isfinite(value) and 0 < value <= 120):
        raise typer.BadParameter("give years, above 0 and up to 120")
    return value


Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Model = Annotated[Path | None, typer.Option(help="A model folder in place of the shipped one.")]
Rule = Annotated[Literal["bone-loss", "paper"], typer.Option(help="The staging rule.")]
Numbering = Annotated[Literal["fdi", "universal"], typer.Option(help="Of teeth in text. The JSON is always FDI.")]
SegEncoding = Annotated[Literal["uncompressed", "deflate", "jpeg2000", "auto"], typer.Option(help="Of the SEG.")]
Mirrored = Annotated[
    bool, typer.Option("--mirrored", help="Photographs show the patient's right on the right, with the incisors up.")
]
Age = Annotated[float | None, typer.Option(callback=_years, help="For the grade, where the header gives no age.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in --out.")]


@commands.command()
def analyze(
    paths: Annotated[list[Path], typer.Argument(readable=False, help="DICOM, JPEG, PNG or TIFF files, or folders.")],
    out: Annotated[Path, typer.Option(help="Gets a folder of results for each image.")],
    mirrored: Mirrored = False,
    age: Age = None,
    rule: Rule = "bone-loss",
    numbering: Numbering = "fdi",
    seg_encoding: SegEncoding = "uncompressed",
    overwrite: Overwrite = False,
    device: Device = "auto",
    panoramic_model: Model = None,
    occlusal_model: Model = None,
) -> None:
    """Analyse radiographs and photographs in files. The exit status is 1 if any was refused.

    Example: dicomnode analyze panoramic.dcm photos/ --out results
    """
    models = panoramic_model, occlusal_model
    setup = _setup(models, device, rule, mirrored, overwrite, numbering=numbering, seg_encoding=seg_encoding)
    from dicomnode.files.analyze import analyze_files

    raise typer.Exit(0 if analyze_files(paths, out, setup, age) else 1)


@commands.command()
def compare(
    before: Annotated[Path, typer.Argument(readable=False, help="The earlier radiograph or photograph.")],
    after: Annotated[Path, typer.Argument(readable=False, help="The later one.")],
    out: Annotated[Path, typer.Option(help="The folder for the results.")],
    years: Annotated[
        float | None, typer.Option(callback=_years, help="The time between them, in place of their dates.")
    ] = None,
    same_patient: Annotated[
        bool, typer.Option("--same-patient", help="Go on although the headers name different patients.")
    ] = False,
    mirrored: Mirrored = False,
    age: Age = None,
    rule: Rule = "bone-loss",
    numbering: Numbering = "fdi",
    overwrite: Overwrite = False,
    device: Device = "auto",
    panoramic_model: Model = None,
    occlusal_model: Model = None,
) -> None:
    """Measure bone loss between two panoramics, or tooth movement between two photographs.

    Example: dicomnode compare 2021.dcm 2024.dcm --out change
    """
    setup = _setup((panoramic_model, occlusal_model), device, rule, mirrored, overwrite, numbering=numbering)
    from dicomnode.files.compare import compare_files

    compared = compare_files(before, after, out, setup, years=years, age_years=age, same_patient=same_patient)
    raise typer.Exit(0 if compared else 1)


@commands.command()
def demo(
    image: Annotated[Path | None, typer.Argument(help="Your own image. Without it, a phantom is drawn.")] = None,
    out: Annotated[Path, typer.Option(help="Gets a new folder with what the PACS received.")] = Path("out"),
) -> None:
    """Start a small PACS and the node on loopback, push a study, and show what comes back.

    Example: dicomnode demo panoramic.png
    """
    from dicomnode.demo.run import run_demo

    run_demo(image, out)


def _setup(
    models: tuple[Path | None, Path | None],
    device: str,
    rule: Literal["bone-loss", "paper"],
    mirrored: bool,
    overwrite: bool,
    **report_options: str,
) -> "Setup":
    # Walking the libraries' objects again and again, as they load and at the exit, would be a quarter of the run.
    gc.disable()
    from dicomnode.files.analyze import Setup
    from dicomnode.inference.runner import choose_processor
    from dicomnode.pipeline import Pipeline
    from dicomnode.reports.options import ALL_KINDS, ReportOptions

    gc.freeze()
    gc.enable()
    reports = ReportOptions.model_validate({"objects": ALL_KINDS, **report_options})
    return Setup(Pipeline(choose_processor(device), *models, rule), reports, mirrored, overwrite)
