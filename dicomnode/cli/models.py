"""`train` and `evaluate`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from dicomnode.model_folder import ModelFolder

commands = typer.Typer()

Model = Annotated[str, typer.Argument(help='"panoramic" or "occlusal" for a shipped model, or a model folder.')]
Data = Annotated[
    Path, typer.Option(exists=True, file_okay=False, help="A folder of COCO sets, or of DICOM images and their SEGs.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]


@commands.command()
def train(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(file_okay=False, help="The new model folder.")],
    only: Annotated[list[str] | None, typer.Option(help="Train just this part of the model. Repeatable.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Steps for each network, in place of the recipe's.")] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from ImageNet weights, which are downloaded.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Fine-tune a model on labelled images. The same command resumes an interrupted run.

    Example: dicomnode train panoramic --data cvat-export --out site-model
    """
    from dicomnode.training.runs import train_model

    _show_log()
    train_model(_open(model), data, out, device=device, only=only or (), steps=steps, from_scratch=from_scratch)
    typer.echo(f"The model is in {out}. Score it with `dicomnode evaluate`, then name it in the configuration.")


@commands.command()
def evaluate(
    model: Model,
    data: Data,
    split: Annotated[Literal["test", "validation", "train", "all"], typer.Option(help="Which images.")] = "test",
    readings: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A CSV of radiologists' readings of the images in --data."),
    ] = None,
    rule: Annotated[Literal["bone-loss", "paper"], typer.Option(help="The staging rule of --readings.")] = "bone-loss",
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also score the networks alone and the shape model alone.")
    ] = False,
    out: Annotated[Path, typer.Option(file_okay=False, help="Where the report goes.")] = Path("evaluation"),
    device: Device = "auto",
) -> None:
    """Score a model against labelled images, or against radiologists' readings.

    Example: dicomnode evaluate panoramic --data images --readings stages.csv --out report
    """
    from dicomnode.errors import DicomnodeError
    from dicomnode.inference.runner import choose_processor
    from dicomnode.panoramic.analysis import PanoramicAnalyser
    from dicomnode.training.occlusal.evaluate import evaluate_occlusal
    from dicomnode.training.panoramic.evaluate import evaluate_panoramic
    from dicomnode.training.panoramic.reader_study import run_study
    from dicomnode.training.panoramic.readings import MEASURES, read_readings
    from dicomnode.training.report import print_tables, write_report

    _show_log()
    folder, pairs = _open(model), {}
    if folder.metadata.kind == "occlusal":
        if readings or baselines:
            raise DicomnodeError("--readings and --baselines are for a panoramic model.")
        tables = evaluate_occlusal(data, folder, split, device)
    elif readings:
        study = run_study(read_readings(readings), data, PanoramicAnalyser(folder, choose_processor(device)), rule)
        tables, pairs = study.tables(), {measure: study.pairs(measure) for measure in MEASURES}
    else:
        tables = evaluate_panoramic(data, folder, split, device, baselines)
    print_tables(tables)
    typer.echo(f"The report is {write_report(out, tables, folder.identity(), pairs)}.")


def _open(model: str) -> "ModelFolder":
    from dicomnode.model_folder import open_model, read_model_folder

    if model in ("panoramic", "occlusal"):
        return open_model(model)  # type: ignore[arg-type]
    return read_model_folder(Path(model))


def _show_log() -> None:
    from rich.logging import RichHandler

    logging.getLogger("dicomnode").addHandler(RichHandler(show_path=False))
    logging.getLogger("dicomnode").setLevel(logging.INFO)
