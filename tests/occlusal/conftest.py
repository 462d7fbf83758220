import pytest

from dicomnode.inference.runner import choose_processor
from dicomnode.model_folder import open_model
from dicomnode.occlusal.analysis import OcclusalAnalyser
from tests.support.occlusal_phantom import draw_occlusal


@pytest.fixture(scope="session")
def analyse():
    analyser = OcclusalAnalyser(open_model("occlusal"), choose_processor("cpu"))
    return lambda pixels: analyser.analyse(pixels, side_assumed=True)


@pytest.fixture(scope="session")
def mouth():
    """It lacks 26, so that a swap of left and right shows."""
    return draw_occlusal(missing=[26])
