"""One card and many workers, over real sockets."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import wait

import pytest
import torch

from dicomnode.errors import CardLostError, DicomnodeError
from dicomnode.inference.batching import Batcher
from dicomnode.inference.link import CardLink, Run
from dicomnode.inference.runner import Processor
from dicomnode.model_folder import open_model
from dicomnode.panoramic.designs import ARCH, TOOTH
from tests.support.cards import crops, same_outputs

CPU = Processor(torch.device("cpu"), torch.float32)
WEIGHTS = open_model("panoramic").weights("tooth")


class Bench:
    """A card that answers only when told to."""

    def __init__(self, threads, workers):
        self.threads, self.batcher = threads, Batcher(CPU, 600, 600)
        self.batcher.links[:], self.ends = zip(*(Pipe() for _ in range(workers)), strict=True)

    def at_once(self, calls):
        """The results of a call by each of the first workers, which all wait before the card looks."""
        futures = [self.threads.submit(call) for call in calls]
        self.batcher.answer([link for link in self.batcher.links if wait([link], 30)])
        return [future.result(30) for future in futures]

    def load(self, weights=WEIGHTS, design=TOOTH):
        return self.at_once([lambda end=end: CardLink(end).load(weights, design) for end in self.ends])


@pytest.fixture
def bench():
    with ThreadPoolExecutor(3) as threads:
        yield Bench(threads, 3)


def test_waiting_studies_share_a_batch_and_get_their_own_outputs(bench):
    networks, requests, batches = bench.load(), [crops(count) for count in (2, 1, 4)], []
    (runner,) = bench.batcher._runners
    runner.network.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    answers = bench.at_once([lambda n=n, views=views: n(views) for n, views in zip(networks, requests, strict=True)])
    assert batches == [7]
    assert all(map(same_outputs, answers, map(CPU.load(WEIGHTS, TOOTH), requests)))


def test_workers_that_die_before_or_after_asking_cost_the_others_nothing(bench):
    network = bench.load()[0]
    bench.ends[1].send(Run(0, crops(3)))
    for end in bench.ends[1:]:
        end.close()
    (outputs,) = bench.at_once([lambda: network(crops(2))])
    assert same_outputs(outputs, CPU.load(WEIGHTS, TOOTH)(crops(2)))
    assert len(bench.batcher.links) == 1


def test_weights_that_were_replaced_are_read_again(bench, tmp_path):
    path = shutil.copy(WEIGHTS, tmp_path / "tooth.safetensors")
    bench.load(path)
    shutil.copy(open_model("panoramic").weights("arch"), path)
    with pytest.raises(DicomnodeError, match="holds another network"):
        bench.load(path)
    assert len(bench.load(path, ARCH)) == 3


def test_a_card_that_cannot_run_the_networks_says_why_and_ends(bench):
    def new_recorder(device):
        raise torch.AcceleratorError("no kernel image is available")

    batcher = Batcher(replace(CPU, new_recorder=new_recorder), 600, 600)
    loading = bench.threads.submit(CardLink(bench.ends[0]).load, WEIGHTS, TOOTH)
    with pytest.raises(torch.AcceleratorError):
        batcher.answer(bench.batcher.links[:1])
    with pytest.raises(DicomnodeError, match=r"do not load on cpu\. no kernel image"):
        loading.result(30)


def test_a_card_that_has_gone_is_told_from_a_bad_image(bench):
    network = bench.load()[0]
    bench.batcher.links[0].close()
    with pytest.raises(CardLostError):
        network(crops(1))
