"""The command line. Its modules parse arguments, and import what does the work only once a command runs."""

import sys
from typing import Annotated

import typer

from dicomnode import __version__
from dicomnode.errors import DicomnodeError

MODULES = ("files", "node", "models")

# A traceback's local variables would show patient data, and rich's help takes longer than the rest of start-up.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"dicomnode {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """A dental AI node for a PACS. Not a medical device."""


def main() -> None:
    from importlib import import_module, util

    for name in MODULES:
        if util.find_spec(f"dicomnode.cli.{name}"):
            app.add_typer(import_module(f"dicomnode.cli.{name}").commands)
    try:
        app(prog_name="dicomnode")
    except DicomnodeError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
