"""A drawn panoramic radiograph whose outlines and bone levels are known exactly. It holds no real pixels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from dicomnode import fdi
from dicomnode.findings import mapped
from dicomnode.geometry import Array, scaling, translation
from dicomnode.phantom.canvas import Canvas
from dicomnode.phantom.dentition import ToothForm, lay_out_tooth
from dicomnode.phantom.jaws import draw_jaws, draw_teeth
from dicomnode.phantom.skull import draw_skull

SOUND_CREST_PERCENT = 11.0
"""About 1.5 mm."""
_FIELD = 280, 140
_MM_A_UNIT = 0.72


@dataclass(frozen=True)
class PhantomTooth:
    outline: Array
    cej_mesial: Array
    cej_distal: Array
    bone_mesial: Array
    bone_distal: Array
    apex: Array
    crest_percent: float
    """Of the worse side."""


@dataclass(frozen=True)
class Phantom:
    pixels: Array
    """12 bits in uint16, upright, bone bright."""
    teeth: dict[int, PhantomTooth]
    """By FDI number."""
    spacing_mm: float


def draw_phantom(
    seed: int = 0,
    *,
    crest_percent: Mapping[int, float | tuple[float, float]] | None = None,
    missing: Collection[int] = (),
    size: tuple[int, int] = (2800, 1400),
) -> Phantom:
    """One seed is one mouth, whatever its bone levels and missing teeth.

    `crest_percent` gives a tooth one level, or a mesial and a distal one. Teeth not in it are sound.
    """
    random = np.random.default_rng(seed)
    scale = min(size[0] / _FIELD[0], size[1] / _FIELD[1]) * random.uniform(0.98, 1.04)
    to_pixels = translation(size[0] / 2, size[1] * random.uniform(0.46, 0.5)) @ scaling(scale, scale)
    smile = random.uniform(-1, 3)
    levels = {
        number: np.broadcast_to((crest_percent or {}).get(number, SOUND_CREST_PERCENT), 2) for number in fdi.PERMANENT
    }
    forms = {number: lay_out_tooth(number, smile, levels[number], random) for number in fdi.PERMANENT}
    present = {number: form for number, form in forms.items() if number not in missing}

    canvas = Canvas(size, to_pixels, random)
    draw_skull(canvas)
    draw_teeth(canvas, present.values(), draw_jaws(canvas, forms, missing))
    density = canvas.blurred(canvas.density + 0.016 * canvas.noise(0.15), 0.1)
    density += 0.5 * (density - canvas.blurred(density, 6))  # Units raise local contrast.
    exposure = np.tanh(0.625 * (density + np.hypot(density, 0.08)))  # Soft at both ends.
    teeth = {number: mapped(_truth(form, max(levels[number])), to_pixels) for number, form in present.items()}
    return Phantom((exposure * 4095).astype(np.uint16), teeth, _MM_A_UNIT / scale)


def _truth(form: ToothForm, crest_percent: float) -> PhantomTooth:
    (cej_mesial, cej_distal), (bone_mesial, bone_distal) = form.cej, form.bone
    return PhantomTooth(form.outline, cej_mesial, cej_distal, bone_mesial, bone_distal, form.apex, float(crest_percent))
