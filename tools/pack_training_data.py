"""A small copy of the training images and labels of COCO sets, to carry to a machine with a GPU.

python tools/pack_training_data.py ../shared/data/panoramic packed
dicomnode train panoramic --data packed --out runs/panoramic --from-scratch     # on that machine

Pictures keep their size, so every label still fits. Test images stay behind.
"""

import argparse
import json
import shutil
from pathlib import Path

from PIL import Image

LARGE_PICTURE_BYTES = 150_000


def pack_set(source, target, quality):
    coco = json.loads((source / "coco.json").read_bytes())
    coco["images"] = [image for image in coco["images"] if image.get("split") != "test"]
    kept = {image["id"] for image in coco["images"]}
    coco["annotations"] = [annotation for annotation in coco["annotations"] if annotation["image_id"] in kept]
    target.mkdir(parents=True)
    for labels in source.glob("*.json"):
        shutil.copyfile(labels, target / labels.name)
    (target / "coco.json").write_text(json.dumps(coco))
    for image in coco["images"]:
        original, copy = source / image["file_name"], target / image["file_name"]
        copy.parent.mkdir(parents=True, exist_ok=True)
        if original.stat().st_size > LARGE_PICTURE_BYTES:
            Image.open(original).save(copy, quality=quality, optimize=True)
        else:
            shutil.copyfile(original, copy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--quality", type=int, default=80, help="Of the JPEG copies of large pictures.")
    options = parser.parse_args()
    for index in options.data.rglob("coco.json"):
        pack_set(index.parent, options.out / index.parent.name, options.quality)
