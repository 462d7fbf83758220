"""What surrounds the jaws: soft tissue, air, the midface, the base of the skull, the spine and their ghosts."""

import numpy as np

from dicomnode.geometry import Array
from dicomnode.phantom.canvas import Canvas, oval, smooth

# The patient's left half. Areas are (density, blur, outline), and lines are (density, width, blur, points).
_AREAS = (
    (0.13, 3, [(0, -99), (0, -99), (190, -99), (170, 20), (108, 20), (100, 52), (60, 66), (0, 70), (0, 70)]),  # face
    (0.2, 3, [(0, -99), (0, -99), (170, -99), (170, -30), (118, -36), (84, -42), (74, -26), (0, -26), (0, -26)]),
    (0.42, 3, [(100, -50), (125, -56), (170, -60), (170, -8), (128, -10), (119, -34), (100, -40)]),  # temporal bone
    (-0.35, 0.8, oval(126, -33, 3.5, 5)),  # ear canal
    (-0.14, 1.6, [(24, -30), (22, -46), (34, -54), (58, -52), (72, -48), (74, -26), (54, -17), (36, -22), (24, -30)]),
    (-0.15, 1.5, oval(46, -72, 20, 14)),  # orbit
    (-0.2, 0.9, [(2, -29), (2, -50), (2, -75), (10, -70), (19, -48), (19, -29), (2, -29)]),  # nasal cavity
    (0.16, 1.2, oval(15, -39, 10, 5)),  # inferior concha
    (0.17, 2, [(60, -46), (72, -58), (92, -48), (106, -40), (100, -35), (80, -36), (62, -33), (60, -46)]),  # zygoma
    (0.12, 1.2, [(68, -25), (86, -20), (103, -2), (105, 12), (96, 8), (82, -8), (68, -19)]),  # soft palate
    (-0.09, 1.5, [(90, -30), (104, -26), (117, 5), (118, 70), (106, 70), (107, 10), (92, -17)]),  # pharynx
    (0.13, 1.5, [(0, 16), (0, 16), (40, 12), (64, -8), (84, -2), (100, 20), (98, 46), (70, 34), (0, 34), (0, 34)]),
    (0.1, 3, [(30, 22), (70, 14), (100, 10), (108, -20), (84, -30), (40, -18), (30, 22)]),  # the other ramus
    (0.12, 5, oval(0, 50, 11, 40)),  # the spine's shadow
    (0.07, 0.7, oval(117, -2, 7, 9)),  # ear lobe
    (0.13, 0.6, [(72, 60), (78, 55), (92, 56), (116, 46), (117, 48), (94, 61), (78, 65), (72, 60)]),  # hyoid
    *(
        (0.25, 0.9, [(125, y), (124, y + 17), (150, y + 22), (150, y + 2), (125, y - 2), (125, y)])
        for y in (-4, 19, 42)
    ),
)
_LINES = (
    (0.3, 1.8, 0.6, [(0, -27), (30, -27.5), (55, -26), (74, -23)]),  # hard palate
    (0.14, 2.4, 1.2, [(0, -30), (30, -31.5), (55, -30), (80, -25)]),  # its ghost
    (0.13, 0.5, 0.3, [(22, -48), (22, -30), (36, -21), (54, -16), (72, -22), (76, -36), (75, -54)]),  # sinus wall
    (0.24, 0.8, 0.35, [(55, -32), (62, -31), (65, -40), (63, -56), (66, -75)]),  # zygomatic process
    (0.16, 1.2, 0.6, [(24, -66), (30, -56), (48, -54), (64, -60)]),  # rim of the orbit
    (0.09, 2.2, 0.9, [(0, -27), (0, -45), (0, -80)]),  # nasal septum
    (0.1, 0.6, 0.3, [(79, -24), (80, -40), (83, -56)]),  # pterygoid plate
    (0.22, 1.0, 0.5, [(84, -42), (97, -34), (104, -39), (112, -40), (120, -32)]),  # articular eminence and fossa
    (0.08, 1.4, 0.5, [(121, -14), (117, 2), (114, 14)]),  # styloid process
    (-0.04, 4, 1.5, [(0, -19), (30, -20), (58, -17), (80, -8), (96, 10)]),  # air above the tongue
)


def draw_skull(canvas: Canvas) -> None:
    coarse = canvas.coarser(1 + int(canvas.scale // 4))
    unevenness = (0.85 + 0.25 * coarse.noise(5, 1.5)).clip(0)
    for side in (1, -1):

        def placed(points: object, side: int = side) -> Array:
            """No two sides of a face are alike, but they meet in the midline."""
            half = np.asarray(points, float)
            return smooth((half + coarse.random.normal(0, 0.5, half.shape) * (half[:, :1] > 0)) * (side, 1))

        for density, blur, outline in _AREAS:
            coarse.density += density * coarse.area(placed(outline), blur=blur)
        for density, width, blur, line in _LINES:
            coarse.density += density * coarse.line(placed(line), width=width, blur=1.3 * blur) * unevenness
    # Bone out of the focal layer is smeared sideways, and the mastoid is full of air cells.
    far_bone = (coarse.density + 0.1).clip(0, 0.5) * (1 - coarse.area(oval(0, 40, 120, 66), blur=4))
    coarse.density += far_bone * (0.1 * coarse.noise(6, 1.6) + 0.05 * coarse.noise(1.8, 3) + 0.03 * coarse.noise(1.2))
    coarse.density += 0.05 + 0.012 * coarse.noise(14) + 0.004 * coarse.noise(0.8, 30)
    canvas.density += coarse.enlarged_to(canvas)
