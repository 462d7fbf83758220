import logging
from datetime import date
from io import BytesIO

import numpy as np
import pydicom
import pytest
from PIL import Image

from dicomnode.imaging import load_picture
from dicomnode.imaging.header import different_patients
from tests.support.sources import encoded, photograph, radiograph, saved, small_radiograph

PIXELS = small_radiograph(40, 64)


@pytest.fixture
def load(tmp_path):
    return lambda **attributes: load_picture(saved(radiograph(PIXELS, **attributes), tmp_path / "image"))


def result_on(source):
    """An object that highdicom built on `source`, as a PACS would read it."""
    from highdicom import UID
    from highdicom.sc import SCImage

    pixels = np.zeros((2, 2), np.uint8)
    result = SCImage.from_ref_dataset(
        source, pixels, "MONOCHROME2", 8, "PATIENT", UID(), 1, UID(), 1, "Test", patient_orientation=("L", "F")
    )
    result.copy_patient_and_study_information(source)
    return pydicom.dcmread(BytesIO(encoded(result)))


@pytest.mark.parametrize(
    ("keyword", "given", "mended"),
    [
        ("PatientSex", "U", ""),
        ("PatientSex", "male", "M"),
        ("PatientSex", None, ""),
        ("PatientBirthDate", "00000000", ""),
        ("PatientBirthDate", "1970-01-31", "19700131"),
        ("PatientBirthDate", "01/02/1970", ""),
        ("PatientBirthDate", "19700231", ""),
        ("StudyDate", "2024.06.10", "20240610"),
        ("StudyDate", None, ""),
        ("StudyTime", "12:00:00", "120000"),
        ("StudyTime", "9:05", "0905"),
        ("StudyTime", "120000.1234567", "120000.123456"),
        ("StudyTime", "250000", ""),
        ("PatientAge", "45", "045Y"),
        ("PatientName", "Test\\Patient", "[Test, Patient]"),
        ("PatientID", None, ""),
        ("PatientID", "a b/../%s", "a b/../%s"),
        ("AccessionNumber", None, ""),
        ("AccessionNumber", "longer than sixteen letters", "longer than sixteen letters"),
        ("StudyID", None, ""),
        ("StudyInstanceUID", "1.02.abc." + "9" * 70, "1.02.abc." + "9" * 70),
    ],
)
def test_highdicom_accepts_the_mended_header(keyword, given, mended, load):
    assert str(result_on(load(**{keyword: given}).source).get(keyword) or "") == mended


@pytest.mark.parametrize(
    ("character_set", "name", "patient_id"),
    [
        ("\\ISO 2022 IR 149", "Hong^Gildong=洪^吉洞=홍^길동", "홍-1"),
        ("\\ISO 2022 IR 87", "Yamada^Tarou=山田^太郎=やまだ^たろう", "7"),
        ("ISO 2022 IR 13\\ISO 2022 IR 87", "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎", "7"),
        ("GB18030", "Wang^XiaoDong=王^小东", "王1"),
        ("ISO_IR 144", "Иванов^Иван", "Ж1"),
        ("ISO_IR 192", "قباني^نزار", "é1"),
        ("ISO IR 100", "Müller^Jörg", "Ü1"),
        (None, "Müller^Jörg", "Ü1"),
    ],
)
def test_results_name_the_same_patient_in_any_character_set(character_set, name, patient_id, load):
    source = load(
        SpecificCharacterSet=character_set, PatientName=name, PatientID=patient_id, StudyDescription=patient_id
    )
    result = result_on(source.source)
    assert (str(result.PatientName), result.PatientID, result.StudyDescription) == (name, patient_id, patient_id)


@pytest.mark.parametrize("character_set", [None, "ISO_IR 192"])
def test_text_that_is_not_in_the_declared_character_set_keeps_its_bytes(character_set, load):
    source = load(
        SpecificCharacterSet=character_set, PatientID=b"\xc6\xe8-1", PatientName=b"\xc8\xe2\xe0^\xed\xee"
    ).source
    result = result_on(source)
    assert result.get_item("PatientID").value == b"\xc6\xe8-1"
    assert result.get_item("PatientName").value == b"\xc8\xe2\xe0^\xed\xee"


def test_invalid_values_are_neither_logged_nor_warned_of(load, caplog, recwarn):
    with caplog.at_level(logging.DEBUG):
        load(PatientBirthDate="1970-01-31", StudyInstanceUID="SECRET")
    assert not recwarn
    assert "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("attributes", "age"),
    [
        ({}, 50.2),
        ({"PatientBirthDate": "", "PatientAge": "030M"}, 2.5),
        ({"PatientBirthDate": "19000101"}, None),
        ({"PatientBirthDate": "20240610", "PatientAge": "061Y"}, 61),
        ({"PatientBirthDate": None}, None),
    ],
)
def test_age(attributes, age, load):
    picture = load(**attributes)
    assert picture.age_years == (age and pytest.approx(age, abs=0.1))
    assert picture.taken == date(2024, 6, 10)


def test_spacing_at_the_detector_is_reduced_by_the_magnification(load):
    assert load(ImagerPixelSpacing=[0.1, 0.1], EstimatedRadiographicMagnificationFactor=1.25).spacing_mm == 0.08
    assert load(ImagerPixelSpacing=[0, 0]).spacing_mm is None


@pytest.mark.parametrize(("tag", "scale"), [([0.1, 0.1], 0.1), ([1, 1], None), ([0.084667] * 2, None), (None, None)])
def test_a_photograph_has_a_scale_only_where_it_is_plausible(tag, scale, tmp_path):
    dataset = photograph(np.full((40, 640, 3), (200, 90, 90), np.uint8), PixelSpacing=tag)
    assert load_picture(saved(dataset, tmp_path / "image")).spacing_mm == scale


def test_a_plain_picture_gets_uids_from_its_content(tmp_path):
    for name, pixels in {"a": PIXELS, "copy": PIXELS, "b": PIXELS + 1}.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    first, copy, other = (load_picture(tmp_path / f"{name}.png").source for name in ("a", "copy", "b"))
    assert first.SOPInstanceUID == copy.SOPInstanceUID != other.SOPInstanceUID
    assert result_on(first).StudyInstanceUID == first.StudyInstanceUID != other.StudyInstanceUID
    assert first.StudyInstanceUID.is_valid


@pytest.mark.parametrize(
    ("attributes", "different"),
    [
        ({"PatientName": "Married^Name"}, False),
        ({"PatientID": "OTHER"}, True),
        ({"IssuerOfPatientID": "B"}, True),
        ({"PatientID": ""}, False),
        ({"PatientID": "", "PatientBirthDate": "19990101"}, True),
    ],
)
def test_different_patients(attributes, different, load):
    assert different_patients(load(IssuerOfPatientID="A").source, load(**attributes).source) == different
