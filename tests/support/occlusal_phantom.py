"""A drawn upper occlusal photograph that the shipped networks accept. It holds no real pixels.

Each seed is another mouth, with rugae of its own.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import splev, splprep

from dicomnode.geometry import rasterise, rotation

SIZE = 720, 600
_PIXELS_A_MM = 9.0
# By place, in millimetres: the centre from the midline and the front, the size along and across the arch,
# and the angle of the arch there in degrees. The long, narrow canines are what make a drawing read as permanent teeth.
_TEETH = {
    1: ((4.4, -1.2), (8.2, 11.6), -3),
    2: ((11.4, 3.6), (8.5, 7.1), 29),
    3: ((15.9, 9.1), (6.0, 13.8), 46),
    4: ((20.2, 15.4), (5.9, 10.7), 69),
    5: ((23.7, 22.3), (6.5, 9.4), 81),
    6: ((25.0, 30.8), (10.6, 10.8), 78),
    7: ((26.9, 41.0), (9.6, 10.4), 82),
}
_ENAMEL, _GROOVE, _PALATE, _GUM = (212, 205, 178), (150, 105, 65), (196, 122, 112), (190, 96, 92)


@dataclass(frozen=True)
class OcclusalPhantom:
    pixels: np.ndarray
    """RGB bytes, incisors up, the patient's right on the left."""
    teeth: dict[int, np.ndarray]
    """Outlines by FDI number."""


def draw_occlusal(seed=0, missing=(), moved=None):
    """`moved` maps an FDI number to its shift in pixels and its clockwise turn in degrees: (dx, dy, degrees)."""
    random = np.random.default_rng(seed)
    picture = _mouth(random)
    teeth = {}
    for number in (side + place for place in _TEETH for side in (10, 20)):
        if number not in missing:
            teeth[number] = _draw_tooth(picture, number, (moved or {}).get(number, (0, 0, 0)), seed)
    picture = cv2.GaussianBlur(picture, (0, 0), 0.9) + random.normal(0, 1.5, picture.shape)
    return OcclusalPhantom(np.clip(picture, 0, 255).astype(np.uint8), teeth)


def _place(points):
    return np.multiply(points, _PIXELS_A_MM) + np.array([SIZE[0] / 2, 110])


def _smooth(points, closed=True):
    points = np.vstack([points, points[:1]]) if closed else np.asarray(points)
    curve, _ = splprep(points.T, s=0, per=closed, k=3 if closed else 2)
    return np.transpose(splev(np.linspace(0, 1, 60, endpoint=not closed), curve))


def _soft(mask, blur):
    reach = int(3.5 * blur) | 1
    return cv2.stackBlur(mask.astype(np.float32), (reach + 2, reach + 2))


def _paint(picture, cover, colour):
    picture += cover[..., None] * (np.float32(colour) - picture)


def _stroke(lines, thickness, size=SIZE):
    mask = np.zeros(size[::-1], np.uint8)
    return cv2.polylines(mask, [np.round(line).astype(np.int32) for line in lines], False, 1, thickness)


def _grain(random, cells, size=SIZE):
    return cv2.resize(random.standard_normal((cells, cells), np.float32), size, interpolation=cv2.INTER_CUBIC)


def _mouth(random):
    picture = np.full((*SIZE[::-1], 3), (150, 105, 85), np.float32)
    row = np.array([centre for centre, _, _ in _TEETH.values()] + [(27, 56)])
    arch = np.vstack([row[::-1] * (-1, 1), row])
    for scale, blur, colour in ((1.5, 4, (175, 88, 88)), (1.33, 5, (110, 42, 42)), (1.2, 7, _GUM), (0.8, 12, _PALATE)):
        _paint(picture, _soft(rasterise(_place(_smooth((arch - (0, 35)) * scale + (0, 35))), SIZE), blur), colour)
    vault = rasterise(_place(_smooth(np.array([(0, 12), (10, 19), (13, 45), (0, 60), (-13, 45), (-10, 19)]))), SIZE)
    _paint(picture, 0.55 * _soft(vault, 26), (140, 78, 72))
    ridges = [_place([(0, 5), (0, 9)])]
    for side in (-1, 1):
        for depth in np.arange(9, 22, 2.9):
            reach = np.linspace(random.uniform(0.8, 3), min(depth * 0.5 + 5, 14) * random.uniform(0.8, 1), 4)
            wander = depth + np.cumsum(random.normal(0.1, 0.9, 4))
            ridges.append(_place(_smooth(np.column_stack([side * reach, wander]), closed=False)))
    relief = _soft(_stroke(ridges, 9), 3)
    raphe = _soft(_stroke([_place([(0, 9), (0, 52)])], 5), 4)
    light = 0.1 * relief - 0.13 * np.roll(relief, 7, 0) + 0.07 * raphe
    light += 0.025 * _grain(random, 12) + 0.014 * _grain(random, 60) + 0.012 * _grain(random, 150)
    return picture * np.exp(light)[..., None]


def _draw_tooth(picture, number, movement, seed):
    place, side = number % 10, -1 if number < 20 else 1
    centre, size, degrees = _TEETH[place]
    turn = rotation(np.radians(side * degrees + movement[2]))[:2, :2]
    middle, patch = _place((side * centre[0], centre[1])) + movement[:2], (160, 160)
    corner = middle.astype(int) - 80

    def on_patch(points):
        """From shares of the crown's half sizes, with y towards the palate."""
        return (np.multiply(points, size) * _PIXELS_A_MM / 2) @ turn.T + middle - corner

    if place == 3:
        half = [(0.55, -0.7), (1, -0.1), (0.55, 0.55)]
    elif place < 3:
        half = [(0.75, -0.82), (1, -0.4), (0.62, 0.5)]
    else:
        half = [(0.72, -0.8), (1, -0.1), (0.78, 0.72)] if place <= 5 else [(0.8, -0.85), (1, 0), (0.8, 0.82)]
    outline = on_patch(_smooth(np.array([(0, -1), *half, (0, 1), *(np.array(half[::-1]) * (-1, 1))])))
    inside = rasterise(outline, patch)
    crown = np.full((*patch, 3), _ENAMEL, np.float32)
    _paint(crown, np.clip(1.5 * (1 - _soft(inside, 7)), 0, 1), (186, 146, 106))
    if place <= 3:
        _paint(
            crown, 0.6 * _soft(_stroke([on_patch([(-0.25, 0), (0, 0.4), (0.25, 0)])], 16, patch), 7), (200, 155, 105)
        )
        _paint(
            crown,
            0.8 * _soft(_stroke([on_patch([(-0.75, -0.5), (0, -0.62), (0.75, -0.5)])], 6, patch), 2),
            (240, 230, 210),
        )
    else:
        grooves = [[(-0.55, 0.05), (0, -0.03), (0.55, 0.05)]]
        grooves += [[(0, 0), (0.08 * side, -0.7)], [(0.5 * side, 0.1), (0.2 * side, 0.75)]] if place > 5 else []
        lines = [on_patch(groove) for groove in grooves]
        _paint(crown, 0.45 * _soft(_stroke(lines, 14, patch), 7), (196, 152, 100))
        _paint(crown, 0.7 * _soft(_stroke(lines, 2, patch), 1), _GROOVE)
    for glint in np.random.default_rng([seed, number]).uniform(-0.55, 0.55, (3, 2)):
        _paint(crown, 0.8 * _soft(_stroke([on_patch([glint, glint + 0.06])], 3, patch), 1), (255, 252, 245))
    window = picture[corner[1] : corner[1] + 160, corner[0] : corner[0] + 160]
    _paint(window, 0.5 * _soft(inside, 4), (120, 50, 45))
    _paint(window, _soft(inside, 0.5), crown)
    return outline + corner
