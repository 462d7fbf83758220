"""The figures for photographs, turned by quarters until the incisors point up."""

import cv2
import numpy as np

from dicomnode import fdi
from dicomnode.findings import OcclusalComparison, OcclusalFindings, ToothMovement, mapped
from dicomnode.geometry import Array, rotation, scaling, transform, translation
from dicomnode.picture import Picture
from dicomnode.reports import palette
from dicomnode.reports.overlay import view
from dicomnode.reports.overlay.canvas import WIDTH, Box, Canvas, Style
from dicomnode.reports.overlay.framing import CAPTION, GUTTER, Chip, Key, chip_height, draw_chips, legend, mark_sides
from dicomnode.reports.wording import Wording, signed

_CONTEXT = (0.12, 0.12)
_TALLEST = 1150
_NUMBER, _SMALL_NUMBER = Style(32, bold=True), Style(22, bold=True)


def draw_outlines(findings: OcclusalFindings, picture: Picture, wording: Wording) -> Canvas:
    upright, extent = _upright_view(findings, picture)
    width, height = view.fitted(extent, WIDTH - 2 * GUTTER, _TALLEST)
    canvas = Canvas.blank(height)
    place = Box((WIDTH - width) // 2, 0, (WIDTH - width) // 2 + width, height)
    shown = mapped(findings, _show(canvas, picture, upright, extent, place))
    mark_sides(canvas, place)
    if shown.rugae is not None:
        canvas.line(shown.rugae, palette.RUGAE, 3, closed=True)
    for tooth in shown.teeth:
        canvas.line(tooth.outline, palette.tooth_colour(tooth, None), 3, closed=True)
    for tooth in shown.teeth:
        canvas.tag(wording.name(tooth.fdi), tooth.outline.mean(0), _NUMBER)
    keys: list[Key] = [
        ("line", palette.PERMANENT_TEETH[0], "or"),
        ("line", palette.PERMANENT_TEETH[1], "Permanent tooth"),
        ("line", palette.PRIMARY_TOOTH, "Primary tooth"),
        ("line", palette.RUGAE, "Rugae"),
    ]
    return Canvas.stacked(canvas, legend(keys))


def draw_movement(comparison: OcclusalComparison, before: Picture, after: Picture, wording: Wording) -> Canvas:
    upright, extent = _upright_view(comparison.before, before)
    width, height = view.fitted(extent, (WIDTH - 2 * GUTTER - 16) // 2, _TALLEST)
    top, row = CAPTION.height + 8, chip_height(2 + any(tooth.shift_mm is not None for tooth in comparison.teeth))
    canvas = Canvas.blank(top + height + 14 + row)
    left = Box(WIDTH // 2 - 8 - width, top, WIDTH // 2 - 8, top + height)
    right = Box(WIDTH // 2 + 8, top, WIDTH // 2 + 8 + width, top + height)
    on_left = _show(canvas, before, upright, extent, left)
    _show(canvas, after, upright @ np.array(comparison.after_to_before), extent, right)
    on_right = translation(right.left - left.left, 0) @ on_left
    canvas.write(f"Earlier: {before.taken or 'no date'}", left.left, 0, CAPTION)
    canvas.write(f"Later: {after.taken or 'no date'}, aligned", right.left, 0, CAPTION)
    mark_sides(canvas, left._replace(right=right.right))

    for to_canvas in (on_left, on_right):
        _draw_shifts(canvas, mapped(comparison.before, to_canvas), mapped(comparison.teeth, to_canvas), wording)
    movements = sorted(comparison.teeth, key=lambda movement: fdi.slot(movement.fdi))
    chips = [Chip(wording.name(tooth.fdi), _figures(tooth), _colour(tooth), WIDTH / 2) for tooth in movements]
    draw_chips(canvas, chips, len(canvas.pixels) - row, row)
    keys: list[Key] = [
        ("line", palette.WHITE, "Earlier outline"),
        ("swatch", palette.MOVED, "Later, moved (arrows to scale)"),
        ("swatch", palette.UNCHANGED, "Later, within the noise floor"),
        ("line", palette.RUGAE, "Rugae"),
        ("none", palette.WHITE, "Each tooth: shift, then clockwise rotation"),
    ]
    return Canvas.stacked(canvas, legend(keys))


def _colour(movement: ToothMovement) -> palette.Colour:
    return palette.MOVED if movement.moved else palette.UNCHANGED


def _figures(movement: ToothMovement) -> tuple[str, ...]:
    millimetres = () if movement.shift_mm is None else (f"~{movement.shift_mm:.1f} mm",)
    return f"{movement.shift_percent:.1f}%", *millimetres, f"{signed(movement.rotation_degrees)}\N{DEGREE SIGN}"


def _draw_shifts(
    canvas: Canvas, before: OcclusalFindings, movements: tuple[ToothMovement, ...], wording: Wording
) -> None:
    if before.rugae is not None:
        canvas.line(before.rugae, palette.RUGAE, 2, closed=True)
    for tooth in before.teeth:
        canvas.line(tooth.outline, palette.WHITE, closed=True)
    for movement in movements:
        canvas.line(movement.outline_after, _colour(movement), 2, closed=True)
    for movement in movements:
        behind = np.zeros(2)
        if movement.moved:
            canvas.arrow(movement.start, movement.end, palette.MOVED)
            step = movement.end - movement.start
            behind = -1.2 * _SMALL_NUMBER.size * step / max(np.linalg.norm(step), 1)
        canvas.tag(wording.name(movement.fdi), movement.start + behind, _SMALL_NUMBER)


def _upright_view(findings: OcclusalFindings, picture: Picture) -> tuple[Array, Box]:
    """The quarter turn that points the incisors up, and the part of the turned picture to show."""
    outlines = [tooth.outline for tooth in findings.teeth] + ([] if findings.rugae is None else [findings.rugae])
    crop = view.around(np.vstack([np.empty((0, 2)), *outlines]), _CONTEXT, picture.pixels.shape)
    turn = rotation(_quarter_turns(findings) * np.pi / 2).round()
    corners = transform(turn, [crop[:2], crop[2:]]).astype(int)
    return turn, Box(*corners.min(0).tolist(), *corners.max(0).tolist())


def _quarter_turns(findings: OcclusalFindings) -> int:
    """From the turn that best lays an ideal arch on the teeth."""
    if len(findings.teeth) < 2:
        return 0
    along = np.array([fdi.slot(tooth.fdi) - 7.5 for tooth in findings.teeth]) / 7.5
    ideal = np.sin(along * np.pi / 2) + 1.6j * along**2
    seen = np.array([complex(*tooth.outline.mean(0)) for tooth in findings.teeth])
    return round(float(np.angle(np.vdot(seen - seen.mean(), ideal - ideal.mean()))) / (np.pi / 2))


def _show(canvas: Canvas, picture: Picture, to_view: Array, extent: Box, place: Box) -> Array:
    """Draws what `to_view` puts inside `extent`. Returns the matrix from the picture's points to the canvas's."""
    size = place.right - place.left, place.bottom - place.top
    zoom = scaling(size[0] / (extent.right - extent.left), size[1] / (extent.bottom - extent.top))
    to_place = zoom @ translation(-extent.left, -extent.top) @ to_view
    # Warping alone would skip the pixels of a large photograph.
    height, width = picture.pixels.shape[:2]
    shrink = min(float(np.sqrt(abs(np.linalg.det(to_place[:2, :2] / to_place[2, 2])))), 1.0)
    small_size = max(round(width * shrink), 1), max(round(height * shrink), 1)
    small = view.shrunk(picture.pixels, Box(0, 0, width, height), small_size)
    from_small = to_place @ scaling(width / small_size[0], height / small_size[1])
    between_centres = translation(-0.5, -0.5) @ from_small @ translation(0.5, 0.5)
    canvas.pixels[place.top : place.bottom, place.left : place.right] = cv2.warpPerspective(
        small, between_centres, size
    )
    to_canvas: Array = translation(place.left, place.top) @ to_place
    return to_canvas
