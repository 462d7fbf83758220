"""What a test needs beyond pip. Without it the test skips and says how to get it, but under CI it fails."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

_PACKAGES = {
    "Orthanc": "orthanc orthanc-dicomweb orthanc-gdcm",
    "dciodvfy": "dicom3tools",
    "dcentvfy": "dicom3tools",
    "DicomSRValidator": "pixelmed-apps",
    "chromium": "chromium",
    **dict.fromkeys(["pdftoppm", "pdftotext", "pdfinfo", "pdffonts"], "poppler-utils"),
    **dict.fromkeys(
        ["storescu", "storescp", "echoscu", "dsrdump", "dsr2html", "dcmdump", "dcmconv", "dcmcjpeg", "dcmcrle"], "dcmtk"
    ),
}


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def needs_tool(name, package=None):
    """The path of a program from Debian's packages."""
    # pynetdicom installs a storescu and an echoscu of its own beside Python.
    folders = [folder for folder in os.get_exec_path() if not (Path(folder) / "qrscp").exists()]
    path = shutil.which(name, path=os.pathsep.join([*folders, "/usr/sbin"]))
    return path or unavailable(f"{name} is missing: sudo apt-get install {package or _PACKAGES.get(name, name)}")


def needs_shared(relative=""):
    """A path in the folder of real images beside the checkout, such as "data/panoramic/abdi"."""
    path = SHARED / relative
    return path if path.exists() else unavailable(f"../shared/{relative} is missing: it holds the real images")
