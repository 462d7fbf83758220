"""Mouths that the data is short of, made from those it has: teeth pulled, broken off, crowded and drifted."""

from dataclasses import replace

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array, rasterise, resample, rotation, transform, translation, warp
from dicomnode.panoramic.film import resize
from dicomnode.training.panoramic.augment import smooth_field
from dicomnode.training.panoramic.examples import Example, ExampleTooth

_KEPT, _PULLED, _BROKEN, _MOVED = range(4)


def worn_mouth(example: Example, random: np.random.Generator) -> tuple[Array, list[ExampleTooth]]:
    """The film and the teeth that remain. Those that change are painted out, and laid back on as X-rays add up."""
    if example.unknown:
        return example.film, example.teeth
    fates = list(zip(example.teeth, _fates(example.teeth, random), strict=True))
    teeth = [tooth for tooth, fate in fates if fate == _KEPT]
    bare = _painted_out(example.film, [tooth for tooth, fate in fates if fate != _KEPT], teeth, random)
    film, lost = bare.copy(), example.film - bare
    for tooth, fate in fates:
        if fate == _BROKEN:
            teeth.append(_lay_on(film, lost, _stump(tooth, random), np.eye(3)))
        elif fate == _MOVED:
            teeth.append(_lay_on(film, lost, tooth, _drift(tooth, random)))
    return np.clip(film, 0, 255).astype(np.uint8), teeth


def _fates(teeth: list[ExampleTooth], random: np.random.Generator) -> list[int]:
    pattern = random.choice(["crowded", "gaps", "upper", "all"], p=[0.3, 0.56, 0.06, 0.08])
    pulled, broken, moved = (0.02, 0.0, 0.2) if pattern == "crowded" else random.uniform(0, [0.5, 0.14, 0.16])
    fates = []
    for tooth in teeth:
        fate = random.choice(4, p=[1 - pulled - broken - moved, pulled, broken, moved])
        if pattern == "all" or (pattern == "upper" and fdi.is_upper(tooth.number)):
            fate = _PULLED
        whole = tooth.kind in ("tooth", "crowned", "erupted")
        fates.append(fate if whole or fate == _PULLED else _KEPT)
    # A sketch does not say which pixels are the tooth's.
    return [_KEPT if tooth.sketched else fate for tooth, fate in zip(teeth, fates, strict=True)]


def _painted_out(film: Array, gone: list[ExampleTooth], kept: list[ExampleTooth], random: np.random.Generator) -> Array:
    """Floats, with bone where the teeth that are `gone` were."""
    size = film.shape[1], film.shape[0]
    hole, spared = masks = np.zeros((2, *film.shape), np.uint8)
    for mask, teeth in zip(masks, (gone, kept), strict=True):
        for tooth in teeth:
            cv2.fillPoly(mask, [tooth.outline.astype(np.int32)], 255)
    hole = cv2.dilate(hole, np.ones((max(size[0] // 110, 1),) * 2, np.uint8)) & ~spared
    coarse = size[0] // 8, size[1] // 8
    unknown = cv2.resize(hole | spared, coarse, interpolation=cv2.INTER_AREA)
    filled = cv2.inpaint(resize(film, coarse), (unknown > 0).astype(np.uint8), 3, cv2.INPAINT_TELEA)
    bone = resize(cv2.blur(filled, (3, 3)), size) + 3 * smooth_field(random, (size[1] // 4, size[0] // 4), size)
    alpha = cv2.blur(hole, (5, 5)).astype(np.float32) / 255
    return np.asarray(alpha * bone + (1 - alpha) * film)


def _stump(tooth: ExampleTooth, random: np.random.Generator) -> ExampleTooth:
    """What is left below a ragged break near the neck."""
    pose, outline = tooth.pose, resample(tooth.outline, 40)
    edge = pose.length * (random.uniform(-0.18, 0.1) + random.normal(0, 0.02, len(outline)))
    excess = np.maximum(edge - (outline - pose.centre) @ pose.along, 0)
    return replace(tooth, outline=(outline + excess[:, None] * pose.along), kind="root")


def _drift(tooth: ExampleTooth, random: np.random.Generator) -> Array:
    """Along the jaw, into a gap or over a neighbour, and tipped."""
    pose = tooth.pose
    step = pose.across * pose.width * random.uniform(0.15, 0.45) * random.choice([-1, 1])
    return np.asarray(translation(*pose.centre + step) @ rotation(random.normal(0, 0.1)) @ translation(*-pose.centre))


def _lay_on(film: Array, lost: Array, tooth: ExampleTooth, move: Array) -> ExampleTooth:
    """Add to `film` what the tooth had added to the greys, at the place that `move` takes it to."""
    outline = transform(move, tooth.outline)
    limit = np.array(film.shape[::-1])
    first = np.clip(outline.min(0) - 4, 0, limit - 1).astype(int)
    last = np.clip(outline.max(0) + 4, first + 1, limit).astype(int)
    width, height = (last - first).tolist()
    inside = cv2.blur(rasterise(outline - first, (width, height)).astype(np.float32), (3, 3))
    patch = film[first[1] : last[1], first[0] : last[0]]
    added = warp(lost, np.linalg.inv(move) @ translation(*first), (width, height))
    # Where the film is already bright, more tooth brightens it less.
    patch += inside * added * np.clip((255 - patch) / 130, 0, 1)
    return replace(tooth, outline=outline)
