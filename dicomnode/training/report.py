"""Evaluation figures as tables: on the terminal, as JSON, and as a page that needs no network."""

import json
import math
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dicomnode.findings import ModelIdentity
from dicomnode.geometry import Array
from dicomnode.training.agreement import Tables


def grids(tables: Tables) -> dict[str, list[list[str]]]:
    """Figures titled "Topic: row" share a grid for their topic, whose first row is its header."""
    topics: dict[str, Tables] = defaultdict(dict)
    for title, figures in tables.items():
        topic, _, row = title.partition(": ")
        topics[topic][row] = figures
    laid_out = {}
    for topic, rows in topics.items():
        names = list(dict.fromkeys(name for figures in rows.values() for name in figures))
        grid = [["", *names], *([row, *(_text(own.get(name)) for name in names)] for row, own in rows.items())]
        laid_out[topic] = grid if len(rows) > 1 else [list(column) for column in zip(*grid, strict=True)]
    return laid_out


def print_tables(tables: Tables) -> None:
    for topic, (header, *rows) in grids(tables).items():
        table = Table(title=Text(topic), title_justify="left")
        for name in header:
            table.add_column(Text(name), overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        Console().print(table)


def write_report(out: Path, tables: Tables, model: ModelIdentity, pairs: dict[str, Array]) -> Path:
    """`pairs` holds (reader, product) values by measure, for the confusion matrix and Bland-Altman plots."""
    out.mkdir(parents=True, exist_ok=True)
    known = {title: {k: None if _is_unknown(v) else v for k, v in own.items()} for title, own in tables.items()}
    (out / "evaluation.json").write_text(json.dumps(known, indent=1))
    stages = pairs.get("stage", np.empty((0, 2)))
    template = Environment(autoescape=True).from_string((files(__package__) / "report.html").read_text("utf-8"))
    page = template.render(
        model=model,
        grids=grids(tables),
        confusion=_confusion(stages) if len(stages) else None,
        plots={name: _bland_altman(own) for name, own in pairs.items() if len(own) > 1},
    )
    (out / "evaluation.html").write_text(page, "utf-8")
    return out / "evaluation.html"


def _confusion(stages: Array) -> list[list[int]]:
    return [[int((stages == (reader, product)).all(1).sum()) for product in range(4)] for reader in range(4)]


def _bland_altman(pairs: Array) -> dict[str, Any]:
    means, differences = pairs.mean(1), pairs[:, 1] - pairs[:, 0]
    bias, limit = differences.mean(), 1.96 * differences.std(ddof=1)
    points, counts = np.unique(np.column_stack([means, differences]), axis=0, return_counts=True)
    return {
        "points": np.column_stack([points, counts]).tolist(),
        "lines": {"+1.96 SD": bias + limit, "mean": bias, "-1.96 SD": bias - limit},
        "right": 5 * math.ceil(means.max() / 5) or 5,
        "top": 2 * math.ceil(max(np.abs(differences).max(), abs(bias) + limit) / 2) or 2,
    }


def _is_unknown(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(value: float | int | str | None) -> str:
    return "-" if _is_unknown(value) else f"{value:.3f}" if isinstance(value, float) else str(value)
