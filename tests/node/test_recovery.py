"""Nothing that was acknowledged is lost, whatever dies."""

import signal

import psutil
import pytest

from dicomnode.errors import DicomnodeError
from dicomnode.node.spool import own_data_dir
from tests.node import soak
from tests.node.harness import Node, image, modalities, peer
from tests.support.network import wait_until


def test_an_image_that_crashes_or_hangs_its_worker_fails_alone(tmp_path, pacs):
    crash, hang, sound = image(StudyDescription="crash"), image(StudyDescription="hang"), image()
    with Node(tmp_path, [peer(pacs)], analysis={"timeout_seconds": 4}) as node:
        assert pacs.push(node.port, crash, hang, sound) == [0] * 3
        node.wait_for("delivered", timeout=180)
    assert modalities(sound, pacs.received) == ["SEG", "SR"]
    assert "died 3 times" in node.job_of(crash).reason
    assert "analysis.timeout_seconds" in node.job_of(hang).reason
    assert node.run("jobs", "--state", "failed").output.count("failed") == 2


def test_an_image_in_hand_outlives_a_kill_and_sigterm_finishes_it(tmp_path, pacs):
    in_hand, behind = image(), image()
    (tmp_path / "hold").touch()
    with Node(tmp_path, [peer(pacs)]) as node:
        assert pacs.push(node.port, in_hand, behind) == [0, 0]
        node.notes("analyses")
    stray = node.data / "spool" / f"{'0' * 32}.dcm"
    stray.touch()
    with node:
        node.notes("analyses", 2)
        workers = psutil.Process(node.process.pid).children()
        for process in (node.process, *workers):  # As systemd does.
            process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping" in node.get("/readyz")[1])
        (tmp_path / "hold").unlink()
        assert node.process.wait(60) == 0
    assert modalities(in_hand, pacs.received) == ["SEG", "SR"]
    assert [node.job_of(source).state for source in (in_hand, behind)] == ["delivered", "queued"]
    assert not node.events("worker-died")
    assert not stray.exists()


def test_a_nearly_full_disk_turns_images_away_but_not_what_is_skipped(tmp_path, pacs):
    with Node(tmp_path, [peer(pacs)], limits={"free_disk_megabytes": 10**9}) as node:
        assert pacs.push(node.port, image(), image(Modality="IO")) == [0xA700, 0]
        assert not node.spooled()
        status, words = node.get("/readyz")
        assert (status, "disk is nearly full" in words) == (503, True)
        with pytest.raises(DicomnodeError, match="another node is using"), own_data_dir(node.data):
            pass


def test_a_backlog_shares_the_cores(tmp_path, pacs):
    with Node(tmp_path, [peer(pacs)], analysis={"workers": 3}) as node:
        node.wait_for("worker-ready", 3)
        (tmp_path / "hold").touch()
        for count in (1, 2, 3):
            pacs.push(node.port, image())
            node.notes("analyses", count)
        assert [rivals for _, rivals in node.notes("analyses")] == [0, 1, 2]
        assert sorted(number for _, number in node.notes("loads")) == [0, 1, 2]


def test_kills_and_outages_lose_double_and_misfile_nothing(tmp_path):
    outcome = soak.run(tmp_path, images=40, senders=5, faults=["node", "outage", "worker", "outage"], calm=30)
    assert (outcome.lost, outcome.doubled, outcome.misfiled) == (0, 0, 0)
    assert outcome.delivered == 70
    assert outcome.megabytes[-1][0] - outcome.megabytes[0][0] < 20
