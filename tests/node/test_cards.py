"""A node whose networks are in a card's process, with the CPU as the card."""

import os
import signal
from pathlib import Path

import psutil

from dicomnode.phantom import draw_phantom
from tests.node.harness import Node, peer, results_for
from tests.support import sources
from tests.support.network import wait_until


def node_with_cards(folder, pacs, cards):
    node = Node(folder, [peer(pacs)])
    node.config.write_text(node.config.read_text().replace("analysis = {workers = 1}", ""))
    node.env["STAND_IN_CARDS"] = str(cards)
    return node


def has_ended(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_workers_share_a_card_and_outlive_its_death(tmp_path, pacs):
    gaps = (14, 26, 35, 46)
    images = [sources.radiograph(draw_phantom(gap, missing=[gap], size=(1400, 700)).pixels) for gap in gaps]
    with node_with_cards(tmp_path, pacs, 1) as node:
        node.wait_for("worker-ready", 2)
        (card,) = node.events("card-started")
        for worker in node.events("worker-ready"):
            assert "libtorch" not in Path(f"/proc/{worker['pid']}/maps").read_text()
        os.kill(card["pid"], signal.SIGSTOP)  # So that images are in hand when it dies.
        assert pacs.push(node.port, *images) == [0] * 4
        os.kill(card["pid"], signal.SIGKILL)
        node.wait_for("delivered", 4, timeout=180)
        assert node.events("worker-died", job=1, reason="The process of its GPU ended")
        assert len(node.events("card-died")) == 1
        node.process.terminate()
        assert node.process.wait(60) == 0
        assert has_ended(node.events("card-started")[1]["pid"])
    for gap, image in zip(gaps, images, strict=True):
        segments = results_for(image, pacs.received)[0].SegmentSequence
        assert set(gaps) - {int(s.SegmentLabel[:2]) for s in segments if s.SegmentLabel[:2].isdigit()} == {gap}


def test_each_card_gets_a_process_that_ends_with_the_node(tmp_path, pacs):
    with node_with_cards(tmp_path, pacs, 2) as node:
        node.wait_for("worker-ready", 2)
        cards = node.events("card-started")
        assert sorted(card["device"] for card in cards) == ["cpu:0", "cpu:1"]
        assert {worker["device"] for worker in node.events("worker-ready")} == {"cpu:0", "cpu:1"}
        node.process.kill()
        wait_until(lambda: all(has_ended(card["pid"]) for card in cards), what="the cards to end")
