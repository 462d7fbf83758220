"""Remakes phantom-result.png: the demo's phantom through the real networks. Run it with `make picture`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from dicomnode.demo.study import phantom_image
from dicomnode.imaging import load_picture
from dicomnode.inference.runner import choose_processor
from dicomnode.pipeline import Pipeline
from dicomnode.reports.objects import result_objects
from dicomnode.reports.options import ReportOptions
from dicomnode.reports.overlay.framing import HEADROOM

with TemporaryDirectory() as folder:
    phantom_image().save_as(path := Path(folder) / "phantom.dcm", enforce_file_format=True)
    picture = load_picture(path)
(overlay,) = result_objects(Pipeline(choose_processor()).analyse(picture), picture, ReportOptions(objects=("overlay",)))
page = Image.fromarray(overlay.dataset.pixel_array[HEADROOM:])
page.thumbnail((1440, 1440), Image.Resampling.LANCZOS)
page.save(Path(__file__).with_name("phantom-result.png"), optimize=True)
