"""The 2017 World Workshop's radiographic rules, for a site, a tooth and a patient."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from dicomnode import fdi
from dicomnode.findings import Site, StagingRule, Summary, Tooth
from dicomnode.geometry import Array

HEALTHY_MM = 2.0
_MEDIAN_ROOT_MM = 13.5
_PLAUSIBLE_ROOT_MM = (10.5, 17.0)
_NO_DEFINITE_LOSS = 8.0
_STAGE_II_FROM, _STAGE_III_ABOVE = 15.0, 33.0
_GENERALISED_SHARE = 0.3
_MOLARS_AND_INCISORS = {1, 2, 6, 7}


def healthy_distance(root_lengths: Sequence[float], spacing_mm: float | None) -> float:
    """2 mm in pixels, from the spacing where it gives roots a plausible length, and else from the roots."""
    root = float(np.median(root_lengths))
    if spacing_mm and _PLAUSIBLE_ROOT_MM[0] <= root * spacing_mm <= _PLAUSIBLE_ROOT_MM[1]:
        return HEALTHY_MM / spacing_mm
    return HEALTHY_MM * root / _MEDIAN_ROOT_MM


def crest_percent(cej: Array, bone: Array, apex: Array) -> float:
    """The step from CEJ to bone, projected on the line from CEJ to apex, as a share of that line."""
    root = apex - cej
    return float(np.clip(100 * (bone - cej) @ root / (root @ root), 0, 100))


def measure_site(cej: Array, bone: Array, apex: Array, healthy: float, uncertainty: float) -> Site:
    length, crest = float(np.linalg.norm(apex - cej)), crest_percent(cej, bone, apex)
    lost = max(crest / 100 * length - healthy, 0.0)
    loss = 100 * lost / (length - healthy) if lost else 0.0
    return Site(cej, bone, round(crest, 1), round(loss, 1), round(uncertainty, 1))


def paper_stage(percent: float) -> int:
    return 1 if percent < _STAGE_II_FROM else 2 if percent <= _STAGE_III_ABOVE else 3


def site_stage(site: Site, rule: StagingRule) -> int:
    if rule == "paper":
        return paper_stage(site.crest_percent)
    return 0 if site.bone_loss_percent <= _NO_DEFINITE_LOSS else paper_stage(site.bone_loss_percent)


def summarise(
    teeth: Sequence[Tooth],
    rule: StagingRule,
    age_years: float | None,
    mixed_dentition: bool = False,
    undecided: Collection[int] = (),
) -> Summary:
    """`undecided` numbers may belong to a tooth that was left unnumbered, so they are not called missing."""
    natural = {tooth.fdi for tooth in teeth if tooth.kind != "implant"}
    missing = tuple(sorted(set(fdi.PERMANENT) - natural - set(undecided)))
    worst = _worst_sites(teeth)
    # The follicles of erupting teeth look like defects, and roots that are still growing inflate every percentage.
    if len(worst) < 2 or mixed_dentition:
        return Summary(None, None, None, (), missing, mixed_dentition, rule)
    stages = {number: site_stage(site, rule) for number, site in worst.items()}
    affected = sorted((n for n in worst if stages[n]), key=lambda n: (-stages[n], -worst[n].bone_loss_percent))
    if all(_adjacent(*pair) for pair in combinations(affected, 2)):
        return Summary(0, None, None, (), missing, mixed_dentition, rule)
    stage = stages[affected[0]]
    at_stage = [number for number in affected if stages[number] == stage]
    grade = _grade(max(site.bone_loss_percent for site in worst.values()), age_years)
    extent = _extent(at_stage, affected, len(worst))
    return Summary(stage, extent, grade, tuple(at_stage[:4]), missing, mixed_dentition, rule)


def _worst_sites(teeth: Sequence[Tooth]) -> dict[int, Site]:
    """Third molars do not count, nor does the bone that an unerupted one has taken from its neighbour."""
    unerupted = {tooth.fdi for tooth in teeth if tooth.kind == "unerupted"}
    worst = {}
    for tooth in teeth:
        beside_wisdom = tooth.fdi % 10 == 7 and tooth.fdi + 1 in unerupted
        sites = [site for side, site in tooth.sites.items() if not (beside_wisdom and side == "distal")]
        if sites and tooth.stage is not None and tooth.fdi % 10 != 8:
            worst[tooth.fdi] = max(sites, key=lambda site: (site.bone_loss_percent, site.crest_percent))
    return worst


def _adjacent(first: int, second: int) -> bool:
    return fdi.is_upper(first) == fdi.is_upper(second) and abs(fdi.slot(first) - fdi.slot(second)) == 1


def _extent(
    at_stage: list[int], affected: list[int], counted: int
) -> Literal["localised", "generalised", "molar-incisor"]:
    places = {number % 10 for number in affected}
    if places <= _MOLARS_AND_INCISORS and 6 in places and places & {1, 2}:
        return "molar-incisor"
    return "generalised" if len(at_stage) >= _GENERALISED_SHARE * counted else "localised"


def _grade(worst_loss: float, age_years: float | None) -> Literal["A", "B", "C"] | None:
    if not age_years:
        return None
    ratio = worst_loss / age_years
    return "A" if ratio < 0.25 else "B" if ratio <= 1.0 else "C"
