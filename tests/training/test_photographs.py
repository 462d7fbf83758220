"""A site's own photographs, as CVAT exports them."""

import json
import shutil

import cv2
import numpy as np
import pytest

from dicomnode.errors import DicomnodeError
from dicomnode.model_folder import bundled_path, open_model
from dicomnode.occlusal import designs
from dicomnode.training.occlusal.arch_task import ArchTask
from dicomnode.training.occlusal.evaluate import evaluate_occlusal
from dicomnode.training.occlusal.examples import prepare
from dicomnode.training.occlusal.photographs import read_photographs
from dicomnode.training.occlusal.scores import overlap
from dicomnode.training.occlusal.train import train_occlusal
from dicomnode.training.occlusal.view_task import ViewTask
from dicomnode.training.recipe import Plan, Recipe
from tests.support.occlusal_phantom import SIZE, draw_occlusal

RECIPE = Recipe(
    kind="occlusal",
    validation_share=0,
    networks=dict.fromkeys(["view", "arch"], Plan(steps=1, batch=2, learning_rate=0.1)),
)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    folder, mouth = tmp_path_factory.mktemp("export"), draw_occlusal()
    outlines = {f"tooth_{number}": outline for number, outline in mouth.teeth.items()}
    outlines["Rugae"] = np.array([[270, 185], [450, 185], [490, 320], [230, 320]])
    coco = {
        "categories": [{"id": index, "name": name} for index, name in enumerate(outlines)],
        "images": [{"id": 1, "file_name": "mouth.png", "width": SIZE[0], "height": SIZE[1]}],
        "annotations": [
            {"image_id": 1, "category_id": index, "segmentation": [outline.ravel().tolist()]}
            for index, outline in enumerate(outlines.values())
        ],
    }
    for part in ("images/Train", "annotations"):
        (folder / part).mkdir(parents=True)
    cv2.imwrite(str(folder / "images/Train/mouth.png"), mouth.pixels[..., ::-1])
    (folder / "annotations/instances_Train.json").write_text(json.dumps(coco))
    return folder


@pytest.fixture(scope="module")
def photograph(export):
    return read_photographs(export, export, "train", 0)[0]


def test_fine_tuning_on_upper_arches_alone_keeps_the_view_network(export, tmp_path):
    shipped = bundled_path("occlusal")
    for weights in shipped.glob("*.safetensors"):
        shutil.copyfile(weights, tmp_path / weights.name)
    list(train_occlusal(export, RECIPE, export, tmp_path, "cpu", list(RECIPE.networks)))
    changed = [path.stem for path in tmp_path.iterdir() if path.read_bytes() != (shipped / path.name).read_bytes()]
    assert changed == ["arch"]


def test_a_new_view_network_needs_other_views(export, tmp_path):
    with pytest.raises(DicomnodeError, match="lower-occlusal"):
        list(train_occlusal(export, RECIPE, export, tmp_path, "cpu", list(RECIPE.networks)))


def test_a_folder_without_outlines_says_what_is_expected(tmp_path):
    with pytest.raises(DicomnodeError, match="FDI numbers"):
        list(train_occlusal(tmp_path, RECIPE, tmp_path, tmp_path, "cpu", list(RECIPE.networks)))


def test_evaluation_scores_an_export(export):
    tables = evaluate_occlusal(export, open_model("occlusal"), "all", "cpu")
    assert tables["Outlines: all"]["Teeth"] == 14
    assert tables["Outlines: all"]["Mean IoU per tooth"] > 0.8
    assert tables["Outlines: all"]["Rugae IoU"] > 0.5
    assert tables["The arch widened in the picture"]["Within 1% of image width"] == 14
    assert tables["Refusals: mirror images"]["Refused, %"] == 100


def test_a_missed_or_misnumbered_tooth_scores_nothing(photograph):
    found = overlap(photograph, {11: photograph.teeth[11], 14: photograph.teeth[15]}, None)
    assert {number: iou for number, iou in found.teeth.items() if iou > 0.05} == {11: 1.0}
    assert (found.misnumbered, found.rugae) == (1, 0)


def test_augmented_arches_keep_the_patients_left_on_the_right(photograph):
    task = ArchTask([prepare(photograph, ArchTask.arch_pixels)])
    for seed in range(20):
        sample = task.sample(np.random.default_rng(seed))
        behind_incisors = (sample["areas"] > 0) & (sample["types"] > 1)
        on_the_right = sample["centres"][behind_incisors, 0] > designs.ARCH.size[0] / 2
        assert on_the_right.tolist() == sample["left"][behind_incisors].tolist()


def test_augmented_views_point_towards_the_rugae(photograph):
    task = ViewTask([prepare(photograph, ViewTask.arch_pixels)])
    samples = [task.sample(np.random.default_rng(seed)) for seed in range(20)]
    cosines = []
    for sample in (sample for sample in samples if sample["view"] == 0):
        teeth, rugae = (np.argwhere(mask > 0.5).mean(0)[::-1] for mask in sample["masks"])
        cosines.append((rugae - teeth) @ sample["forward"] / np.hypot(*rugae - teeth))
    assert np.median(cosines) > 0.8
