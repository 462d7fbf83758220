"""The two jaws up to their alveolar crests, and the teeth in their sockets."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from dicomnode import fdi
from dicomnode.geometry import Array
from dicomnode.phantom.canvas import Canvas, oval, smooth
from dicomnode.phantom.dentition import ToothForm

# The patient's left half of each bone, from behind the last tooth round to the midline.
_MANDIBLE = (
    (84, 8), (85, -2), (83, -16), (83, -29), (88, -24), (94, -14), (102, -19), (103, -30), (110, -35), (116, -29),
    (111, -14), (108, 5), (108, 26), (101, 41), (80, 46), (60, 53), (35, 60), (12, 62), (0, 62),
)  # fmt: skip
_MAXILLA = ((79, -10), (81, -18), (77, -27), (68, -22), (54, -17), (38, -20), (24, -27), (0, -27))
_CANAL = ((97, 2), (92, 20), (78, 35), (55, 45), (36, 48), (31, 45))
_RESORPTION = 0.22
"""How far the ridge sinks where a tooth is lost, as a share of its root."""


def draw_jaws(canvas: Canvas, forms: Mapping[int, ToothForm], missing: Collection[int]) -> Array:
    """Returns the bone's share of the density."""
    bone = np.zeros_like(canvas.density)
    for chart, half in ((fdi.UPPER, _MAXILLA), (fdi.LOWER, _MANDIBLE)):
        crest = np.vstack([_crest_beside(forms[number], number, number in missing) for number in chart])
        left = smooth(half)
        outline = np.vstack([crest, left, left[::-1] * (-1, 1)])
        window, part = canvas.window(outline, 2)
        inside = part.area(outline)
        depth = part.depth(inside)
        density = 0.1 + 0.1 * (1 - np.exp(-depth / 4)) + _trabeculae(part)
        if chart is fdi.LOWER:
            density += _mandible_detail(part, left)
        else:
            density *= 1 - 0.8 * part.line(left[20:], left[20:] * (-1, 1), width=5, blur=2.5)
        bone[window] += (density + 0.03 * np.exp(-depth / 0.4)) * part.blurred(inside, 0.15)
    canvas.density += bone
    return bone


def draw_teeth(canvas: Canvas, forms: Iterable[ToothForm], bone: Array) -> None:
    for form in forms:
        window, part = canvas.window(form.outline, 2)
        whole = part.area(form.crown, *form.roots)
        roundness = np.sqrt(1 - (1 - (part.depth(whole) / 2.4).clip(0, 1)) ** 2)
        crown = part.area(form.crown)
        enamel = (crown - part.area(form.dentine, blur=0.2)).clip(0) * crown
        cap = part.blurred(crown, 0.7) * crown
        tooth = 0.08 * whole + 0.2 * roundness + 0.26 * enamel + 0.13 * cap - 0.15 * part.area(*form.pulp, blur=0.25)
        tooth *= 1 + 0.05 * part.noise(3, 0.6)

        away = part.depth(1 - whole)
        ligament = np.exp(-(((away - 0.15) / 0.2) ** 2)) * (1 - whole)
        lamina_dura = np.exp(-(((away - 0.65) / 0.22) ** 2))
        socket = bone[window] * (0.25 * lamina_dura - 0.25 * ligament - 0.6 * roundness)
        socket *= 1 + 0.3 * part.noise(3)
        canvas.density[window] += part.blurred(form.bulk * tooth + socket, 0.12)


def _crest_beside(form: ToothForm, number: int, lost: bool) -> Array:
    """Two points, in the order of the chart."""
    points = form.cej + _RESORPTION * (form.apex - form.cej.mean(0)) if lost else form.bone
    return np.asarray(points[::-1] if fdi.is_right(number) else points)


def _trabeculae(canvas: Canvas) -> Array:
    """Thin walls around marrow spaces: the zero crossings of a smooth noise."""
    walls = np.exp(-4 * canvas.noise(0.9, 1.5) ** 2) - 0.35
    return np.asarray(walls * (0.04 + 0.012 * canvas.noise(6)) + 0.014 * canvas.noise(2.2))


def _mandible_detail(canvas: Canvas, left: Array) -> Array:
    coarse = canvas.coarser(1 + int(canvas.scale // 4))
    border, canal = left[left[:, 1] > 38] - (0, 1.6), smooth(_CANAL)
    for side in ((1, 1), (-1, 1)):
        coarse.density += 0.11 * coarse.line(border * side, width=3.4, blur=0.45)
        coarse.density += 0.02 * coarse.line(canal * side, width=4, blur=0.3)
        coarse.density -= 0.05 * coarse.line(canal * side, width=3, blur=0.4)
        coarse.density -= 0.035 * coarse.area(oval(31, 46, 2.2, 1.8) * side, blur=0.6)
        coarse.density += 0.08 * coarse.line(smooth([(86, -8), (86, 10), (78, 22), (62, 29)]) * side, width=4, blur=2)
        coarse.density -= 0.06 * coarse.area(oval(55, 45, 24, 6) * side, blur=4)
    return coarse.enlarged_to(canvas)
