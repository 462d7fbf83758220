"""One photograph in, its numbered teeth and rugae out."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from dicomnode import fdi
from dicomnode.errors import RefusedError
from dicomnode.findings import OcclusalFindings, Tooth
from dicomnode.geometry import Array, mirroring, scaling, transform, warp
from dicomnode.inference.interface import Networks
from dicomnode.model_folder import ModelFolder
from dicomnode.occlusal import designs
from dicomnode.occlusal.crowns import ArchMaps
from dicomnode.occlusal.frame import arch_frame, cell_centres, forward_of, shrunk, square_frame, views_of
from dicomnode.occlusal.numbering import number_crowns

_VIEW_SIDE, _ARCH_SIDE = designs.VIEW.size[0], designs.ARCH.size[0]
_WORKING_SIDE = 700
_SMALLEST_SIDE = 96
_DOUBTFUL = 0.6
_SURE = 0.9
"""Below this the arch network, which has seen few other views, has to agree with the view network."""
_MIRROR = mirroring(_ARCH_SIDE)
_ONLY_UPPER = "Only upper occlusal photographs are analysed."
_REFUSALS = {
    "lower-occlusal": f"This looks like an occlusal photograph of the lower arch. {_ONLY_UPPER}",
    "frontal": f"This is no occlusal view: it is most like a frontal one. {_ONLY_UPPER}",
    "buccal": f"This is no occlusal view: it is most like a buccal one. {_ONLY_UPPER}",
    "other": f"No upper dental arch was found in this photograph. {_ONLY_UPPER}",
}


@dataclass(frozen=True)
class _Sighting:
    views: Array
    """The chance of each of designs.VIEWS."""
    teeth: Array
    """Points on teeth."""
    forward: Array


class OcclusalAnalyser:
    def __init__(self, folder: ModelFolder, networks: Networks) -> None:
        self.view_network = networks.load(folder.weights("view"), designs.VIEW)
        self.arch_network = networks.load(folder.weights("arch"), designs.ARCH)
        self.model = folder.identity()

    def analyse(self, pixels: Array, *, side_assumed: bool) -> OcclusalFindings:
        """RGB bytes at any rotation, with the patient's right on the left once the incisors point up."""
        if min(pixels.shape[:2]) < _SMALLEST_SIDE:
            raise RefusedError(f"The photograph is too small to show teeth: it needs {_SMALLEST_SIDE} pixels each way.")
        small, to_pixels = shrunk(pixels, 2 ** np.floor(np.log2(max(pixels.shape[:2]) / _WORKING_SIDE)))
        frame, seemed_upper = self._find_arch(small)
        maps, _ = self._read_arch(small, frame, [np.eye(3)])
        frame = _frame_of_teeth(maps, frame)
        maps, is_upper = self._read_arch(small, frame, [np.eye(3), _MIRROR])
        teeth, notes = _teeth(maps, to_pixels @ frame, pixels.shape[1::-1])
        if seemed_upper < _SURE and is_upper < 0.5:
            raise RefusedError(_REFUSALS["other"])
        if not _is_whole_arch(teeth):
            raise RefusedError(
                "Too little of the arch is seen to number its teeth. The photograph must show both sides, "
                "back to the molars."
            )
        rugae = maps.rugae()
        if rugae is None:
            notes.append("The rugae could not be seen.")
        else:
            rugae = np.clip(transform(to_pixels @ frame, rugae), 0, pixels.shape[1::-1])
        return OcclusalFindings(self.model, teeth, rugae, side_assumed, tuple(notes))

    def _find_arch(self, pixels: Array) -> tuple[Array, float]:
        """Its frame and the chance that it is an upper arch, from a glance at the picture and one at its teeth."""
        size = np.array(pixels.shape[1::-1], float)
        whole = self._sight(pixels, size / 2, size.max(), turns=2)
        if designs.VIEWS[whole.views.argmax()] == "other":
            # Taken from afar, the mouth may be too small to see.
            whole = self._sight(pixels, size / 2, 0.55 * size.max(), turns=2)
        sighting = whole
        if len(whole.teeth):
            low, high = whole.teeth.min(0), whole.teeth.max(0)
            extent = np.clip(1.2 * (high - low).max(), size.max() / 4, size.max())
            sighting = self._sight(pixels, (low + high) / 2, extent, turns=4)
        views = (whole.views + 2 * sighting.views) / 3
        if views[0] < 0.5:
            raise RefusedError(_REFUSALS[designs.VIEWS[1 + int(views[1:].argmax())]])
        if not len(sighting.teeth):
            raise RefusedError(_REFUSALS["other"])
        return arch_frame(sighting.teeth, sighting.forward, _ARCH_SIDE), float(views[0])

    def _sight(self, pixels: Array, centre: Array, extent: float, turns: int) -> _Sighting:
        """The view network's mean answer over quarter turns of a square."""
        turned = [square_frame(centre, extent, _VIEW_SIDE, turn * np.pi / 2) for turn in range(turns)]
        maps, scalars = self.view_network(views_of(pixels, turned, _VIEW_SIDE))
        maps = np.stack([np.rot90(one, -turn, (1, 2)) for turn, one in enumerate(maps)])
        teeth = expit(maps[:, designs.TEETH]).mean(0)
        on_teeth = _main_parts(cv2.resize(teeth, None, fx=2, fy=2) > 0.4)
        x, y = (maps[:, designs.VIEW_FORWARD] * teeth).sum((2, 3)).T
        forward = (x + 1j * y) @ 1j ** np.arange(turns)
        points = cell_centres(len(on_teeth), _VIEW_SIDE / len(on_teeth))[on_teeth]
        return _Sighting(
            softmax(scalars, 1).mean(0), transform(turned[0], points), np.array([forward.real, forward.imag])
        )

    def _read_arch(self, pixels: Array, frame: Array, changes: list[Array]) -> tuple[ArchMaps, float]:
        """The arch network's mean answer over changes of the frame, and the chance that this is an upper arch."""
        maps, scalars = self.arch_network(views_of(pixels, [frame @ change for change in changes], _ARCH_SIDE))
        mean = np.mean([_undo(one, change) for one, change in zip(maps, changes, strict=True)], 0)
        return ArchMaps(mean), float(expit(scalars.mean()))


def _is_whole_arch(teeth: tuple[Tooth, ...]) -> bool:
    """A part of an arch is stretched to fill the frame like a whole one, and then misnumbered."""
    reach = [max((t.fdi % 10 for t in teeth if fdi.is_right(t.fdi) == right), default=0) for right in (True, False)]
    return len(teeth) >= 4 and min(reach) >= 3 and max(reach) >= 5


def _main_parts(mask: Array) -> Array:
    """The mask without its specks."""
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    kept: Array = mask & (np.take(statistics[:, cv2.CC_STAT_AREA], parts.astype(int)) > 0.03 * mask.sum())
    return kept


def _undo(maps: Array, change: Array) -> Array:
    """Maps of a changed frame, as the frame itself would give them."""
    to_pixels = scaling(designs.ARCH.stride, designs.ARCH.stride)
    back = np.linalg.inv(change @ to_pixels) @ to_pixels
    maps = np.stack([warp(one, back, (len(one), len(one))) for one in maps])
    maps[designs.ARCH_OFFSET] = np.tensordot(change[:2, :2], maps[designs.ARCH_OFFSET], 1)
    maps[designs.ARCH_LEFT] *= np.sign(np.linalg.det(change))
    return maps


def _frame_of_teeth(maps: ArchMaps, frame: Array) -> Array:
    """The frame that training would have chosen for these teeth."""
    outlines = {tooth.fdi: tooth.outline for tooth in _teeth(maps, frame, None)[0]}
    forward = forward_of(outlines)
    return frame if forward is None else arch_frame(np.vstack(list(outlines.values())), forward, _ARCH_SIDE)


def _teeth(maps: ArchMaps, frame: Array, size: tuple[int, ...] | None) -> tuple[tuple[Tooth, ...], list[str]]:
    """The numbered teeth in the photograph's pixels, and what the reader must know about them."""
    crowns = [found for found in number_crowns(maps.crowns()) if found.number or found.crown.presence > 0.8]
    teeth = []
    for found, outline in zip(crowns, maps.outlines([found.crown for found in crowns]), strict=True):
        if found.number and outline is not None:
            outline = transform(frame, outline)
            teeth.append(Tooth(found.number, "tooth", np.clip(outline, 0, size) if size else outline, found.confidence))
    teeth.sort(key=lambda tooth: tooth.fdi)
    notes = []
    if any(found.number is None for found in crowns):
        notes.append("A crown that fits no place in the arch was left out.")
    if doubtful := [str(tooth.fdi) for tooth in teeth if tooth.confidence < _DOUBTFUL]:
        notes.append(f"Uncertain numbers: {', '.join(doubtful)}.")
    return tuple(teeth), notes
