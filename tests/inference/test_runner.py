from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.geometry import rotation, scaling, translation
from dicomnode.inference.device import choose_device
from dicomnode.inference.network import PyramidNet, standardise
from dicomnode.inference.resampling import resample
from dicomnode.inference.runner import Processor, choose_processor
from dicomnode.inference.views import Views
from dicomnode.model_folder import open_model
from dicomnode.panoramic.analysis import PanoramicAnalyser
from dicomnode.panoramic.designs import ARCH, TOOTH
from dicomnode.phantom import draw_phantom
from tests.support.cards import agreement, crops, record_on_cpu, rehearsal, same_outputs

CPU = Processor(torch.device("cpu"), torch.float32)
WEIGHTS = open_model("panoramic").weights("tooth")


def test_the_runner_computes_what_the_trained_network_does():
    network = PyramidNet(TOOTH).eval()
    network.load_state_dict(load_file(WEIGHTS))
    processor, views = choose_processor("cpu"), crops(5)
    tolerance = 1e-3 if processor.precision == torch.float32 else 0.1
    trained = network(standardise(torch.from_numpy(views.pictures())))
    for found, expected in zip(processor.load(WEIGHTS, TOOTH)(views), trained, strict=True):
        assert np.abs(found - expected.detach().numpy()).mean() < tolerance * expected.abs().mean().item()


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("options", [{}, {"black_border": True}, {"black_border": True, "oversampling": 2}])
def test_the_device_resamples_as_opencv_does(channels, options):
    image = np.random.default_rng(0).integers(0, 255, (70, 110, *channels), np.uint8)[::-1]
    frames = [translation(-9, 20) @ rotation(0.3) @ scaling(2.1, 1.7), translation(120, -4) @ scaling(-0.6, 0.8)]
    views = Views(image, frames, (64, 32), **options)
    assert resample(views, CPU.device).numpy() == pytest.approx(views.pictures(), abs=0.05)


def test_padded_and_replayed_batches_give_each_image_its_own_outputs():
    recorded = []

    def record(forward, inputs):
        recorded.append(len(inputs))
        return record_on_cpu(forward, inputs)

    six = 6 * TOOTH.size[0] * TOOTH.size[1]
    runner = rehearsal(torch.float32, batch_pixels=six, new_recorder=lambda device: record).load(WEIGHTS, TOOTH)
    runner.warm_up()
    assert recorded == [6, 4, 2, 1]
    requests, alone = [crops(count) for count in (1, 9, 5)], CPU.load(WEIGHTS, TOOTH)
    assert all(map(same_outputs, runner.together(requests), map(alone, requests)))
    assert len(recorded) == 4


@pytest.mark.parametrize("processor", [CPU, rehearsal(torch.float32)], ids=["plain", "replayed"])
def test_running_out_of_memory_shrinks_the_batch(processor):
    runner = processor.load(WEIGHTS, TOOTH)
    room = 2

    def small_card(_, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError

    runner.network.register_forward_pre_hook(small_card)
    assert same_outputs(runner(crops(11)), CPU.load(WEIGHTS, TOOTH)(crops(11)))
    assert runner.batch == 2
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        runner.together([crops(3), crops(2)])


def test_a_fault_of_the_card_is_not_taken_for_the_images():
    def broken(*_):
        raise torch.AcceleratorError("uncorrectable ECC error")

    runner = CPU.load(WEIGHTS, TOOTH)
    runner.network.register_forward_pre_hook(broken)
    with pytest.raises(CardLostError, match="has failed: uncorrectable"):
        runner(crops(1))


def test_nothing_on_the_way_needs_the_host():
    """The meta device has no values to read and mixes with no other device, which a CUDA graph forbids too."""
    meta = torch.device("meta")
    runner = replace(rehearsal(), device=meta).load(WEIGHTS, TOOTH)
    maps, scalars = runner.forward(resample(crops(3), meta))
    assert (maps.device, maps.shape, scalars.shape) == (meta, (3, TOOTH.maps, 80, 48), (3, TOOTH.scalars))


def test_a_cards_arithmetic_agrees_with_single_precision():
    few = [number for number in range(11, 49) if number % 10 not in (1, 3, 6)]  # A CPU is slow in half precision.
    pixels = draw_phantom(3, crest_percent={36: 45, 11: 25}, missing=few).pixels
    reference, other = (PanoramicAnalyser(open_model("panoramic"), p).analyse(pixels) for p in (CPU, rehearsal()))
    found = agreement([pixels], [reference], [other])
    assert found.holds
    assert len(found.differences) >= 16


def test_the_wrong_weights_are_named():
    with pytest.raises(DicomnodeError, match=r"tooth\.safetensors is damaged"):
        CPU.load(WEIGHTS, ARCH)


@pytest.mark.parametrize(("name", "message"), [("cuda:99", "CUDA GPUs"), ("gpu", "Unknown device")])
def test_a_device_that_is_not_there_is_a_clear_error(name, message):
    with pytest.raises(DicomnodeError, match=message):
        choose_device(name)
