import subprocess
import sys
from pathlib import Path

import pytest
import typer

from dicomnode.cli import app

COMMANDS = typer.main.get_command(app).commands
MANUAL = Path(__file__).parents[1] / "docs" / "commands.md"


def dicomnode(*arguments, flags=()):
    command = [sys.executable, *flags, "-m", "dicomnode", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_an_example_and_a_place_in_the_manual(name):
    assert f"Example: dicomnode {name}" in COMMANDS[name].help
    assert f"dicomnode {name}" in MANUAL.read_text()


@pytest.mark.parametrize("name", ["analyze", "compare", "demo"])
def test_every_option_on_files_is_in_the_manual(name):
    options = {option for parameter in COMMANDS[name].params for option in parameter.opts if option.startswith("--")}
    assert not {option for option in options if f"`{option}" not in MANUAL.read_text()}


@pytest.mark.parametrize("argument", ["--help", "jobs"])
def test_quick_commands_import_nothing_heavy(argument):
    imported = {line.split("|")[-1].strip() for line in dicomnode(argument, flags=["-Ximporttime"]).stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pydicom", "cv2"}


def test_an_error_is_a_sentence_and_no_traceback(tmp_path):
    result = dicomnode("jobs", "--config", tmp_path / "absent.toml")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert "Traceback" not in result.stderr
