"""What a test needs beyond pip. Without it the test skips and says how to get it, but under CI it fails."""

import os
import re
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

_INSTALLED = set(re.search('packages="(.*)"', (Path(__file__).parents[1] / "install-peers.sh").read_text())[1].split())
_PACKAGES = {
    "Orthanc": "orthanc orthanc-dicomweb orthanc-gdcm",
    "dciodvfy": "dicom3tools",
    "dcentvfy": "dicom3tools",
    "DicomSRValidator": "pixelmed-apps",
    "java": "pixelmed-apps",
    "systemd-analyze": "systemd",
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
    package = package or _PACKAGES.get(name, name)
    assert set(package.split()) <= _INSTALLED, f"Add {package} to tests/install-peers.sh, or a fresh machine lacks it"
    # pynetdicom installs a storescu and an echoscu of its own beside Python.
    folders = [folder for folder in os.get_exec_path() if not (Path(folder) / "qrscp").exists()]
    path = shutil.which(name, path=os.pathsep.join([*folders, "/usr/sbin"]))
    return path or unavailable(f"{name} is missing: sudo apt-get install {package}")


def needs_shared(relative=""):
    """A path in the folder of real images beside the checkout, such as "data/panoramic/abdi"."""
    path = SHARED / relative
    return path if path.exists() else unavailable(f"../shared/{relative} is missing: it holds the real images")
