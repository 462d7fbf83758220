import numpy as np

from dicomnode.occlusal import designs
from dicomnode.occlusal.crowns import Crown
from dicomnode.occlusal.numbering import number_crowns

RIGHT = [16, 15, 14, 13, 12, 11]


def crown(step, looks, presence=0.99):
    """`step` counts touching crowns from the midline; `looks` gives the chance of each number."""
    angle, types = 0.28 * (step - 0.5 * np.sign(step)), np.full(len(designs.TYPES), 0.002)
    for number, chance in looks.items():
        types[designs.type_of(number)] = chance
    return Crown(128 + 100 * np.array([np.sin(angle), -np.cos(angle)]), 14, presence, types, 0.99 if step > 0 else 0.01)


def left_numbers(*crowns):
    front = [crown(step, {number: 0.95}) for step, number in zip([*range(-6, 0), 1, 2], [*RIGHT, 21, 22], strict=True)]
    numbers = [found.number for found in number_crowns([*crowns[::-1], *front])]
    assert numbers[:8] == [*RIGHT, 21, 22]
    return numbers[8:]


def test_a_premolar_beside_an_extraction_is_numbered_by_where_the_gap_is():
    canine, molar = crown(3, {23: 0.9}), crown(6, {26: 0.9})
    assert left_numbers(canine, crown(5, {24: 0.7, 25: 0.3}), molar) == [23, 25, 26]
    assert left_numbers(canine, crown(4, {24: 0.3, 25: 0.7}), molar) == [23, 24, 26]


def test_two_premolars_that_look_alike_get_a_number_each():
    alike = {24: 0.7, 25: 0.3}
    assert left_numbers(crown(3, {23: 0.9}), crown(4, alike), crown(5, alike), crown(6, {26: 0.9})) == [23, 24, 25, 26]


def test_a_molar_stays_a_molar_where_the_space_has_closed():
    assert left_numbers(crown(3, {23: 0.9}), crown(4, {25: 0.8, 24: 0.2}), crown(5, {26: 0.9})) == [23, 25, 26]


def test_a_primary_canine_may_stand_beside_its_successor():
    assert left_numbers(crown(3, {23: 0.9}), crown(4, {63: 0.9}), crown(5, {64: 0.9})) == [23, 63, 64]


def test_a_faint_crown_between_two_teeth_shifts_no_number():
    faint = crown(3.5, {23: 0.5, 24: 0.5}, presence=0.3)
    assert left_numbers(crown(3, {23: 0.9}), faint, crown(4, {24: 0.9}), crown(5, {25: 0.9})) == [23, None, 24, 25]


def test_confidence_falls_where_either_number_would_fit():
    sure, unsure = number_crowns([crown(3, {23: 0.95}), crown(4, {24: 0.5, 64: 0.5})])
    assert sure.confidence > 0.9
    assert 0.4 < unsure.confidence < 0.6


def test_a_primary_incisor_does_not_go_with_a_second_molar():
    incisor = crown(1, {61: 0.7, 21: 0.3})
    back = [crown(place, {20 + place: 0.9}) for place in range(3, 8)]
    assert number_crowns([incisor])[0].number == 61
    assert number_crowns([incisor, crown(2, {22: 0.9}), *back])[0].number == 21
