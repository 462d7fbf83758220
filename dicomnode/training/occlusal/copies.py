"""Copies of a photograph in which the true movement is known."""

import cv2
import numpy as np

from dicomnode.geometry import Array, rasterise, rotation, scaling, transform, translation, warp
from dicomnode.occlusal.frame import centroid
from dicomnode.training.panoramic.augment import smooth_field


def retaken(pixels: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Turned by any angle, scaled, relit and saved as JPEG; and the matrix from the photograph to this copy."""
    height, width = pixels.shape[:2]
    zoom = random.uniform(0.75, 1.3)
    turn = rotation(random.uniform(0, 2 * np.pi)) @ scaling(zoom, zoom)
    corners = transform(turn, [[0, 0], [width, 0], [width, height], [0, height]])
    to_copy = translation(*-corners.min(0)) @ turn
    size = int(np.ptp(corners[:, 0])), int(np.ptp(corners[:, 1]))
    turned = warp(pixels, np.linalg.inv(to_copy), size, border=cv2.BORDER_CONSTANT)
    curves = 255 * np.linspace(0, 1, 256)[:, None] ** random.uniform(0.75, 1.3) * random.uniform(0.85, 1.1, 3)
    lit = (
        cv2.LUT(turned, curves[None].astype(np.float32)) * np.exp(0.12 * smooth_field(random, (2, 2), size))[..., None]
    )
    _, saved = cv2.imencode(".jpg", np.clip(lit, 0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 85])
    return np.asarray(cv2.imdecode(saved, cv2.IMREAD_COLOR)), to_copy


def with_teeth_moved(pixels: Array, outlines: list[Array], shifts: list[Array], degrees: float = 0.0) -> Array:
    """Each tooth cut out, turned clockwise about its centre, shifted and laid back, its old place painted over."""
    size = pixels.shape[1], pixels.shape[0]
    masks = [cv2.dilate(rasterise(outline, size), np.ones((3, 3), np.uint8)) for outline in outlines]
    copy = cv2.inpaint(pixels, np.max(masks, 0), 3, cv2.INPAINT_TELEA)
    for outline, mask, shift in zip(outlines, masks, shifts, strict=True):
        centre = centroid(outline)
        back = translation(*centre) @ rotation(-np.radians(degrees)) @ translation(*-(centre + shift))
        inside = warp(mask, back, size, border=cv2.BORDER_CONSTANT) > 0
        copy[inside] = warp(pixels, back, size)[inside]
    return copy
