import pytest
from typer.testing import CliRunner

from dicomnode.cli import app


@pytest.fixture
def run(pipeline, monkeypatch):
    """A command in this process, with the networks that are loaded already."""
    monkeypatch.setattr("dicomnode.pipeline.PanoramicAnalyser", lambda *_, loaded=pipeline.panoramic: loaded)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
