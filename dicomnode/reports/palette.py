"""Colours that stay apart under each kind of colour blindness. None carries a meaning without a label."""

from dicomnode import fdi
from dicomnode.findings import BoneChange, StagingRule, Tooth

Colour = tuple[int, int, int]

STAGE_COLOURS: tuple[Colour, ...] = ((110, 195, 255), (255, 240, 110), (255, 140, 0), (215, 30, 100))
IMPLANT: Colour = (110, 80, 235)
UNSTAGED: Colour = (185, 185, 175)
LEVELS: dict[str, Colour] = {"cej": (255, 255, 255), "bone": (0, 225, 150)}

PERMANENT_TEETH: tuple[Colour, Colour] = (STAGE_COLOURS[0], IMPLANT)
"""On a photograph they alternate, so that neighbours differ."""
PRIMARY_TOOTH = STAGE_COLOURS[1]
RUGAE = LEVELS["bone"]

UNCHANGED, GAINED, CHANGED = STAGE_COLOURS[0], STAGE_COLOURS[1], STAGE_COLOURS[3]
MOVED = STAGE_COLOURS[1]
BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)


def tooth_colour(tooth: Tooth, rule: StagingRule | None) -> Colour:
    """With no rule, the tooth is on a photograph."""
    if rule is None:
        return PRIMARY_TOOTH if fdi.is_primary(tooth.fdi) else PERMANENT_TEETH[fdi.slot(tooth.fdi) % 2]
    if tooth.kind == "implant":
        return IMPLANT
    return UNSTAGED if tooth.stage is None else STAGE_COLOURS[tooth.stage]


def change_colour(change: BoneChange) -> Colour:
    if not change.changed:
        return UNCHANGED
    return CHANGED if change.after_percent > change.before_percent else GAINED


def ink_on(colour: Colour) -> Colour:
    red, green, blue = colour
    return BLACK if 0.3 * red + 0.6 * green + 0.1 * blue > 128 else WHITE
