import numpy as np
import pytest

from dicomnode.demo.study import user_image
from dicomnode.imaging import load_picture
from tests.support.forms import EXACT, LOSSY
from tests.support.sources import saved, small_radiograph


@pytest.mark.parametrize("form", ["JPEG-LS", "deflate", "bare data set", "group 0000", "16-bit PNG", "JPEG"])
def test_a_users_image_arrives_as_analyze_would_read_it(form, pacs, tmp_path):
    path = (EXACT | LOSSY)[form](small_radiograph(), tmp_path / "image")
    assert pacs.push(pacs.port, user_image(path), called=pacs.ae_title) == [0]
    arrived = saved(pacs.wait_for(1)[0], tmp_path / "arrived.dcm")
    assert np.array_equal(load_picture(arrived).pixels, load_picture(path).pixels)
