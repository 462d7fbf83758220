"""findings.json and comparison.json, as docs/json.md describes them. Points are in stored pixels."""

from dataclasses import asdict
from typing import Any

import numpy as np

from dicomnode.findings import (
    BoneChange,
    Comparison,
    Findings,
    OcclusalComparison,
    PanoramicFindings,
    Tooth,
    ToothMovement,
    mapped,
)
from dicomnode.geometry import Array
from dicomnode.picture import Picture
from dicomnode.reports.segments import segment_numbers

FORMAT = 1
Document = dict[str, Any]


def refused_findings(reason: str, sop_instance_uid: str | None) -> Document:
    return {
        "format": FORMAT,
        "sop_instance_uid": sop_instance_uid,
        "status": "refused",
        "reason": reason,
        "kind": None,
        "teeth": [],
        "summary": None,
        "rugae_segment_number": None,
    }


def findings_document(findings: Findings, picture: Picture) -> Document:
    stored, segments = mapped(findings, picture.to_stored), segment_numbers(findings)
    if isinstance(stored, PanoramicFindings):
        particular: Document = {
            "summary": asdict(stored.summary),
            "lines": [asdict(line) | {"segment_number": segments[line.level]} for line in stored.lines],
            "shape_fit": stored.shape_fit,
        }
    else:
        particular = {"summary": None, "rugae": stored.rugae}
    document: Document = _plain(
        {
            "format": FORMAT,
            "sop_instance_uid": picture.source.SOPInstanceUID,
            "status": "analysed",
            "reason": None,
            "kind": findings.kind,
            "model": asdict(findings.model),
            "side_assumed": not picture.side_known,
            "notes": findings.notes,
            "teeth": [_tooth(tooth, segments[tooth.fdi]) for tooth in stored.teeth],
            "rugae_segment_number": segments.get("rugae"),
            **particular,
        }
    )
    return document


def refused_comparison(reason: str) -> Document:
    return {"format": FORMAT, "status": "refused", "reason": reason, "kind": None, "teeth": []}


def comparison_document(comparison: Comparison, before: Picture, after: Picture) -> Document:
    document = {
        "format": FORMAT,
        "status": "compared",
        "reason": None,
        "kind": comparison.after.kind,
        "before_sop_instance_uid": before.source.SOPInstanceUID,
        "after_sop_instance_uid": after.source.SOPInstanceUID,
        "model": asdict(comparison.after.model),
        "side_assumed": not (before.side_known and after.side_known),
    }
    if isinstance(comparison, OcclusalComparison):
        matrix = before.to_stored @ np.array(comparison.after_to_before) @ np.linalg.inv(after.to_stored)
        return document | {
            "transform": (matrix / matrix[2, 2]).tolist(),
            "reference_width": comparison.reference_width,
            "noise_floor_percent": _plain(comparison.noise_floor_percent),
            "noise_floor_degrees": _plain(comparison.noise_floor_degrees),
            "notes": list(comparison.notes),
            "teeth": _plain([_movement(movement, before.to_stored) for movement in comparison.teeth]),
        }
    return document | {
        "years": _plain(comparison.years),
        "repeatability": _plain(comparison.repeatability),
        "lost_teeth": _plain(comparison.lost_teeth),
        "before_summary": _plain(asdict(comparison.before.summary)),
        "after_summary": _plain(asdict(comparison.after.summary)),
        "teeth": _plain([_change(change) for change in comparison.teeth]),
    }


def _tooth(tooth: Tooth, segment_number: int) -> Document:
    mesial, distal = tooth.mesial, tooth.distal
    return {
        "fdi": tooth.fdi,
        "kind": tooth.kind,
        "segment_number": segment_number,
        "confidence": tooth.confidence,
        "cej_mesial": mesial and mesial.cej,
        "cej_distal": distal and distal.cej,
        "bone_mesial": mesial and mesial.bone,
        "bone_distal": distal and distal.bone,
        "apex": tooth.apex,
        "crest_percent": tooth.crest_percent,
        "bone_loss_percent": tooth.bone_loss_percent,
        "uncertainty": tooth.uncertainty,
        "stage": tooth.stage,
        "not_measurable": tooth.not_measurable,
        "sites": {
            side: {key: value for key, value in asdict(site).items() if key not in ("cej", "bone")}
            for side, site in tooth.sites.items()
        },
        "axis": tooth.axis,
        "axis_percent": tooth.axis_percent,
        "outline": tooth.outline,
    }


def _change(change: BoneChange) -> Document:
    return asdict(change) | {"change": change.after_percent - change.before_percent}


def _movement(upright: ToothMovement, to_stored: Array) -> Document:
    movement = mapped(upright, to_stored)
    return {
        "fdi": movement.fdi,
        "start": movement.start,
        "shift": movement.end - movement.start,
        "shift_percent": movement.shift_percent,
        "shift_mm": movement.shift_mm,
        # A mirror reverses the sense of a rotation.
        "rotation_degrees": movement.rotation_degrees * np.sign(np.linalg.det(to_stored)),
        "moved": movement.moved,
    }


def _plain(value: Any) -> Any:
    """With Python's own types, and no more digits than mean something."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(value, 3) if isinstance(value, float) else value
