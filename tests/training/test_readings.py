import pytest

from dicomnode.errors import DicomnodeError
from dicomnode.training.panoramic.readings import Reading, read_readings

CLEAN = "image,tooth,reader,stage,crest_percent\na.dcm,36,Jürgen Müller,2,22.5\na.dcm,11,Jürgen Müller,3,\n"
EXPECTED = [
    Reading("a.dcm", 36, "Jürgen Müller", {"stage": 2, "crest_percent": 22.5}),
    Reading("a.dcm", 11, "Jürgen Müller", {"stage": 3}),
]
EUROPEAN = (
    "Study 2026;;;;\r\n;;;;\r\nImage;FDI;Radiologist;Stage;Crest %\r\n"
    "a.dcm;3.6;Jürgen Müller;II;22,5 %\r\n;;;;\r\na.dcm;11;Jürgen Müller ;Stage IV;n/a\r\na.dcm;12;Jürgen Müller;;\r\n"
)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "readings.csv").write_bytes(text.encode(encoding))
    return read_readings(tmp_path / "readings.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(CLEAN, "utf-8"), (CLEAN, "utf-8-sig"), (CLEAN.replace(",", "\t"), "utf-16"), (EUROPEAN, "cp1252")],
)
def test_every_way_of_saving_reads_the_same(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("36", "19"), 'line 2: "19" is no FDI'),
        (CLEAN.replace(",3,", ",V,"), "line 3.*no stage"),
        (CLEAN.replace("22.5", "22,5"), "line 2 has more cells"),
        (CLEAN.replace("22.5", "0.225"), "rather than 0.22"),
        (CLEAN.replace(",11,", ",36,"), "line 3.*another reading"),
        (CLEAN.replace("tooth", "zahn"), "columns image, tooth"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(DicomnodeError, match=message):
        read(tmp_path, text)
