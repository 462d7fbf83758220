"""The command line. Its modules parse arguments, and import what does the work only once a command runs."""

import os
import sys
from typing import Annotated

import typer

from dicomnode import __version__
from dicomnode.cli import files, models, node
from dicomnode.errors import DicomnodeError

# A traceback's local variables would show patient data, and rich's help takes longer than the rest of start-up.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (node, files, models):
    app.add_typer(module.commands)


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
    # Looking for plugins reads every installed package's metadata, and none is used.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app(prog_name="dicomnode")
    except DicomnodeError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
