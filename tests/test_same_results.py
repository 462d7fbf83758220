"""Forms that change the greys or the frame, through the real networks. tests/imaging covers the rest."""

import numpy as np
import pytest

from dicomnode.findings import mapped
from dicomnode.imaging import load_picture
from tests.support.forms import EXACT, LOSSY, dicom, on_plate
from tests.support.real import real_panoramic

FORMS = {name: LOSSY[name] for name in ("JPEG baseline", "for processing", "tinted PNG")}
FORMS["turned, mirrored, on a noisy plate"] = dicom(
    lambda pixels: on_plate(pixels, 100, noise=12, label=True).T, PatientOrientation="F\\L", ImagerPixelSpacing=None
)


@pytest.fixture(scope="module")
def read(pipeline, tmp_path_factory):
    pixels, folder = real_panoramic(size=(2000, 1000)), tmp_path_factory.mktemp("forms")

    def read(form):
        picture = load_picture(form(pixels, folder / "image"))
        return mapped(pipeline.analyse(picture), picture.to_stored)

    return read


@pytest.fixture(scope="module")
def clean(read):
    return read(EXACT["explicit"])


@pytest.mark.parametrize("form", FORMS)
def test_the_same_teeth_and_bone_levels(form, read, clean):
    teeth = read(FORMS[form]).teeth
    assert [tooth.fdi for tooth in teeth] == [tooth.fdi for tooth in clean.teeth]
    differences = [
        abs(site.crest_percent - reference.sites[side].crest_percent)
        for tooth, reference in zip(teeth, clean.teeth, strict=True)
        for side, site in tooth.sites.items()
        if side in reference.sites
    ]
    assert len(differences) > 30
    assert np.max(differences) < 1.5
