"""`train` and `evaluate` on a site's own data, drawn here from phantoms."""

import json

import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom.sr.codedict import codes
from typer.testing import CliRunner

from dicomnode.cli.models import commands
from dicomnode.errors import DicomnodeError
from dicomnode.geometry import rasterise
from dicomnode.model_folder import open_model
from dicomnode.phantom import draw_phantom
from dicomnode.training.panoramic.labels import POINTS
from tests.support.sources import radiograph

SIZE = (1400, 700)


@pytest.fixture(scope="module")
def phantom():
    return draw_phantom(3, crest_percent={36: 50, 44: 28, 25: 45}, size=SIZE)


@pytest.fixture
def cvat(tmp_path, phantom):
    folder = tmp_path / "export"
    for part in ("annotations", "images/Train"):
        (folder / part).mkdir(parents=True)
    Image.fromarray(phantom.pixels).save(folder / "images/Train/one.png", compress_level=1)
    coco = {
        "images": [{"id": 1, "file_name": "one.png", "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": index, "name": f"tooth_{number}"} for index, number in enumerate(phantom.teeth)],
        "annotations": [
            {"image_id": 1, "category_id": index, "segmentation": [tooth.outline.ravel().tolist()]}
            for index, tooth in enumerate(phantom.teeth.values())
        ],
    }
    (folder / "annotations/instances_Train.json").write_text(json.dumps(coco))
    landmarks = [{"fdi": n} | {name: getattr(t, name).tolist() for name in POINTS} for n, t in phantom.teeth.items()]
    (folder / "landmarks.json").write_text(json.dumps({"one": landmarks}))
    return folder


def run(*arguments):
    result = CliRunner().invoke(commands, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def evaluate(model, data, *options):
    run("evaluate", model, "--data", data, "--split", "all", "--out", data.parent / "report", *options)
    return json.loads((data.parent / "report/evaluation.json").read_text())


def test_fine_tuning_on_a_cvat_export_makes_a_model_of_its_own(tmp_path, cvat):
    run("train", "panoramic", "--data", cvat, "--out", tmp_path / "site", "--steps", 1)
    site, shipped = open_model("panoramic", tmp_path / "site").identity(), open_model("panoramic").identity()
    assert (site.name, site.research_use_only) == ("site", True)
    assert site.digest != shipped.digest
    tables = evaluate(tmp_path / "site", cvat, "--baselines")
    assert tables["Teeth: export, product"]["Dice"] > max(0.8, tables["Teeth: export, shape model alone"]["Dice"])
    assert tables["Bone: export"]["crest error"] < 4
    with pytest.raises(DicomnodeError, match="not empty"):
        run("train", "panoramic", "--data", cvat, "--out", tmp_path / "site")


def test_a_misspelt_landmark_is_named(cvat):
    (cvat / "landmarks.json").write_text('{"one": [{"fdi": 36, "appex": [1, 2]}]}')
    with pytest.raises(DicomnodeError, match="appex"):
        evaluate("panoramic", cvat)


def test_a_corrected_seg_labels_a_radiograph_that_is_stored_mirrored(tmp_path, phantom):
    (folder := tmp_path / "dicom").mkdir()
    image = radiograph(phantom.pixels[:, ::-1], PatientOrientation=["R", "F"])
    image.save_as(folder / "image.dcm", enforce_file_format=True)
    segments = [
        hd.seg.SegmentDescription(n, label, codes.SCT.AnatomicalStructure, codes.SCT.Tooth, "MANUAL")
        for n, label in enumerate(("36, stage II", "Tooth 13"), 1)
    ]
    masks = np.stack([rasterise(phantom.teeth[number].outline, SIZE)[:, ::-1] for number in (36, 13)], -1)[None]
    seg = hd.seg.Segmentation([image], masks, "BINARY", segments, hd.UID(), 1, hd.UID(), 1, "Viewer", "V", "1", "1")
    seg.save_as(folder / "seg.dcm")
    assert evaluate("panoramic", folder)["Teeth: dicom, product"]["Dice"] > 0.8


def test_readers_are_compared_with_the_product_and_each_other(tmp_path, cvat, phantom):
    rows = [
        f"one,{number},{reader},{3 if tooth.crest_percent > 33 else 2 if tooth.crest_percent >= 15 else 1},"
        f"{tooth.crest_percent + offset}"
        for number, tooth in phantom.teeth.items()
        for reader, offset in (("A", 0), ("<b>B", 2))
    ]
    (tmp_path / "readings.csv").write_text("\n".join(["image,tooth,reader,stage,crest_percent", *rows]))
    tables = evaluate("panoramic", cvat, "--readings", tmp_path / "readings.csv", "--rule", "paper")
    assert tables["Crest percent: A"]["ICC(2,1)"] > 0.8
    assert tables["Crest percent: A against <b>B"]["bias"] == pytest.approx(-2)
    assert {"Stage: upper jaw", "Stage: molars"} <= tables.keys()
    page = (tmp_path / "report/evaluation.html").read_text()
    assert all(part in page for part in ("Confusion matrix", "<circle", "&lt;b&gt;B"))
