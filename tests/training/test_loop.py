import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from dicomnode.training.loop import fit
from dicomnode.training.recipe import Plan

PLAN = Plan(steps=120, batch=2, learning_rate=0.05, checkpoint_steps=20)


class Linear(torch.nn.Conv2d):
    def __init__(self):
        torch.manual_seed(0)
        super().__init__(1, 1, 1)

    def forward(self, pictures):
        return super().forward(pictures), pictures


class Doubling:
    def __init__(self, samples=np.inf):
        self.left = samples

    def sample(self, random):
        self.left -= 1
        if self.left < 0:
            raise KeyboardInterrupt
        return {"picture": random.integers(0, 255, (4, 4, 1), np.uint8)}

    def losses(self, maps, scalars, batch):
        return {"error": (maps - 2 * scalars).square().mean()}


def test_an_interrupted_run_ends_where_an_unbroken_one_does(tmp_path):
    unbroken, broken = tmp_path / "a.safetensors", tmp_path / "b.safetensors"
    network = Linear()
    fit(network, Doubling(), PLAN, unbroken, "cpu")
    assert network.weight.item() == pytest.approx(2, abs=0.15)
    with pytest.raises(KeyboardInterrupt):
        fit(Linear(), Doubling(samples=130), PLAN, broken, "cpu")
    fit(Linear(), Doubling(samples=120), PLAN, broken, "cpu")
    assert torch.equal(load_file(broken)["weight"], load_file(unbroken)["weight"])
    assert sorted(tmp_path.iterdir()) == [unbroken, broken]
