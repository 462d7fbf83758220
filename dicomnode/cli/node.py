"""The commands of a node's operator."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dicomnode.node.ledger.records import JobState

if TYPE_CHECKING:
    from dicomnode.config import Settings

commands = typer.Typer()

Config = Annotated[
    Path, typer.Option("--config", "-c", envvar="DICOMNODE_CONFIG", metavar="FILE", help="The node's TOML file.")
]
Numbers = Annotated[list[int] | None, typer.Argument(metavar="JOB", min=1, max=2**62, show_default=False)]
AllFailed = Annotated[bool, typer.Option("--all", help="Every failed job.")]
DEFAULT_CONFIG = Path("dicomnode.toml")


def _settings(path: Path) -> "Settings":
    from dicomnode.config import load_settings

    return load_settings(path)


def _data_dir(path: Path) -> Path:
    """Validating every setting would slow `jobs` by a quarter, so it is left for where this key is not found."""
    import tomllib

    try:
        named = tomllib.loads(path.read_text("utf-8-sig"))["node"]["data_dir"]
        return (path.parent / Path(named).expanduser()).absolute()
    except (OSError, ValueError, KeyError, TypeError):
        return _settings(path).node.data_dir


@commands.command()
def serve(config: Config = DEFAULT_CONFIG) -> None:
    """Receive images from the PACS and send results back, until stopped.

    Example: dicomnode serve --config config/minimal.toml
    """
    settings = _settings(config)
    from dicomnode.node import service

    service.serve(settings)


@commands.command()
def check(
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE", show_default=False)] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Test the configuration, disk, peers, weights and device.

    Given DICOM files, say instead which route each meets.

    Example: dicomnode check --config config/minimal.toml
    """
    settings = _settings(config)
    from dicomnode.node import checks, logs

    logs.start_logging(settings.log)
    if files:
        for file in files:
            typer.echo("\n".join(checks.explain_routing(settings, file)))
        return
    passed = True
    for verdict in checks.check_all(settings, config):
        typer.echo(f"{'ok  ' if verdict.passed else 'FAIL'}  {verdict.subject}: {verdict.words}")
        passed &= verdict.passed
    raise typer.Exit(0 if passed else 1)


@commands.command()
def jobs(
    config: Config = DEFAULT_CONFIG,
    accession: Annotated[str | None, typer.Option(help="Only the study with this accession number.")] = None,
    state: Annotated[JobState | None, typer.Option(help="Only jobs in this state.")] = None,
    job: Annotated[int | None, typer.Option(min=1, max=2**62, help="Only this job.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="The most jobs to show.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """List jobs, the latest first. With a filter, list their objects too.

    Example: dicomnode jobs --config config/minimal.toml --accession A1234567
    """
    from dicomnode.node import listing
    from dicomnode.node.ledger.reading import read_ledger

    with read_ledger(_data_dir(config)) as reader:
        chosen = [reader.job(job)] if job else reader.latest(limit, state, accession)
        found = [(each, reader.results_of(each.id)) for each in chosen]
    typer.echo(listing.as_json(found) if as_json else listing.as_text(found, bool(accession or state or job)))


@commands.command()
def retry(numbers: Numbers = None, config: Config = DEFAULT_CONFIG, everything: AllFailed = False) -> None:
    """Try failed jobs again. Objects that were already made keep their UIDs.

    Example: dicomnode retry --config config/minimal.toml 17 18
    """
    changed = _act(config, "retry", numbers, everything)
    typer.echo(f"To be tried again: {changed}.")


@commands.command()
def dismiss(numbers: Numbers = None, config: Config = DEFAULT_CONFIG, everything: AllFailed = False) -> None:
    """Close failed or misfiled jobs that have been dealt with.

    Example: dicomnode dismiss --config config/minimal.toml 17
    """
    changed = _act(config, "dismiss", numbers, everything)
    typer.echo(f"Dismissed: {changed}.")


def _act(config: Path, action: Literal["retry", "dismiss"], numbers: list[int] | None, everything: bool) -> str:
    from dicomnode.node.staff import act

    if not numbers and not everything:
        raise typer.BadParameter("Name the jobs, or give --all. `dicomnode jobs --state failed` lists them.")
    changed = act(_settings(config).node.data_dir, action, numbers or [], everything)
    return ", ".join(f"job {number}" for number in changed) or "nothing, since no job has failed"
