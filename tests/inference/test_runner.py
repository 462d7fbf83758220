import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from dicomnode.errors import DicomnodeError
from dicomnode.inference.device import choose_device
from dicomnode.inference.network import PyramidNet, standardise
from dicomnode.inference.runner import Runner
from dicomnode.model_folder import open_model
from dicomnode.panoramic.designs import ARCH, TOOTH

CROPS = np.random.default_rng(0).integers(0, 255, (5, 160, 96, 1), np.uint8)


@pytest.fixture(scope="module")
def weights():
    return open_model("panoramic").weights("tooth")


def test_the_runner_computes_what_the_trained_network_does(weights):
    network = PyramidNet(TOOTH).eval()
    network.load_state_dict(load_file(weights))
    runner = Runner(weights, TOOTH, "cpu")
    tolerance = 1e-3 if runner.precision == torch.float32 else 0.1
    for found, expected in zip(runner(CROPS), network(standardise(torch.from_numpy(CROPS))), strict=True):
        assert np.abs(found - expected.detach().numpy()).mean() < tolerance * expected.abs().mean().item()


def test_running_out_of_memory_shrinks_the_batch(weights):
    runner = Runner(weights, TOOTH, "cpu")
    network = runner.network

    def small_card(pictures):
        if len(pictures) > 2:
            raise torch.OutOfMemoryError
        return network(pictures)

    runner.network = small_card
    assert len(runner(CROPS)[0]) == 5
    assert runner.batch == 2


def test_the_wrong_weights_are_named(weights):
    with pytest.raises(DicomnodeError, match=r"tooth\.safetensors is damaged"):
        Runner(weights, ARCH, "cpu")


@pytest.mark.parametrize(("name", "message"), [("cuda:99", "CUDA GPUs"), ("gpu", "Unknown device")])
def test_a_device_that_is_not_there_is_a_clear_error(name, message):
    with pytest.raises(DicomnodeError, match=message):
        choose_device(name)
