"""Many senders at once, while the node, its worker and the PACS are struck down at random moments."""

import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

import psutil
from pydicom import uid
from pynetdicom import build_context

from dicomnode.errors import DicomnodeError
from dicomnode.node.ledger.reading import read_ledger
from tests.node.harness import Node, image, peer
from tests.support.network import wait_until
from tests.support.pacs import Pacs

_LEAD = 30
"""The senders stay this many images ahead of the results, so that faults strike every stage."""


@dataclass
class Outcome:
    delivered: int
    lost: int
    doubled: int
    misfiled: int
    repeats: int
    """Objects that came again under the same UID, which a PACS keeps once."""
    megabytes: list[tuple[float, float]]
    """Resident in the serving process and the worker, at steps through the calm images."""


class _Tally(Pacs):
    """Keeps only who got which UIDs."""

    def __init__(self):
        super().__init__()
        # pynetdicom copies every supported context for each association, which would outweigh the node's work.
        self.ae.supported_contexts = []  # The setter only adds, unless it is given nothing.
        self.ae.supported_contexts = [
            build_context(name) for name in (uid.SegmentationStorage, uid.ComprehensiveSRStorage)
        ]
        self.uids, self.filed, self.count = defaultdict(set), defaultdict(set), 0

    def store(self, event):
        result = event.dataset
        with self.arrival:
            self.uids[result.StudyInstanceUID, result.Modality].add(result.SOPInstanceUID)
            self.filed[result.StudyInstanceUID].add((result.PatientID, event.assoc.requestor.primitive.called_ae_title))
            self.count += 1
            self.arrival.notify_all()
        return 0

    def wait_for_images(self, count):
        with self.arrival:
            if not self.arrival.wait_for(lambda: len(self.uids) >= 2 * count, 300):
                raise TimeoutError(f"Results for {len(self.uids) // 2} of {count} images arrived.")


# pynetdicom's threads wake every millisecond. With dozens of associations, that would leave the node no CPU.
_DROWSY = SimpleNamespace(sleep=lambda seconds: time.sleep(max(seconds, 0.02)))


@patch("pynetdicom.association.time", _DROWSY)
@patch("pynetdicom.dul.time", _DROWSY)
def run(folder, images, senders, faults, calm, seed=0):
    """`faults` are spread over the first `images`. Memory is watched over `calm` more."""
    chance, expected, megabytes = random.Random(seed), {}, []
    titles, total = [f"SENDER{number}" for number in range(senders)], images + calm
    with _Tally() as pacs, Node(folder, [peer(pacs, ae_title=t) for t in titles]) as node:

        def send_all(first):
            sender = Pacs(titles[first])
            for number in range(first, total, senders):
                pacs.wait_for_images(number - _LEAD)
                source = image(PatientID=f"P{number}")
                expected[source.StudyInstanceUID] = {(source.PatientID, sender.ae_title)}
                wait_until(lambda source=source: _acknowledged(sender, node, source), 300)

        with ThreadPoolExecutor(senders) as pool:
            sending = [pool.submit(send_all, first) for first in range(senders)]
            for turn, fault in enumerate(faults, 1):
                pacs.wait_for_images(turn * images // (len(faults) + 1))
                time.sleep(chance.uniform(0, 0.2))
                _strike(fault, node, pacs, chance)
            for step in range(1, 6):
                pacs.wait_for_images(images + step * calm // 5)
                processes = node.process.pid, node.events("worker-ready")[-1]["pid"]
                megabytes.append(tuple(psutil.Process(pid).memory_info().rss / 2**20 for pid in processes))
            for future in sending:
                future.result()
        with read_ledger(node.data) as reader:
            wait_until(lambda: not any(reader.open_jobs().values()), 120, "the ledger to owe nothing")
            delivered = len(reader.jobs("state = 'delivered'"))
    made = [pacs.uids.get((study, kind), ()) for study in expected for kind in ("SEG", "SR")]
    return Outcome(
        delivered,
        lost=sum(not uids for uids in made),
        doubled=sum(len(uids) > 1 for uids in made),
        misfiled=sum(pacs.filed[study] != owner for study, owner in expected.items()),
        repeats=pacs.count - sum(map(len, made)),
        megabytes=megabytes,
    )


def _acknowledged(sender, node, source):
    """As a PACS does, a sender tries again until it has an answer."""
    with suppress(DicomnodeError, RuntimeError):
        if sender.push(node.port, source) == [0]:
            return True
    time.sleep(1)
    return False


def _strike(fault, node, pacs, chance):
    if fault == "node":
        node.kill()
        node.__enter__()
    elif fault == "worker":
        wait_until(lambda: node.get("/readyz")[0] == 200, 120)
        for child in psutil.Process(node.process.pid).children():
            if child.pid == node.events("worker-ready")[-1]["pid"]:
                child.kill()
    else:
        pacs.__exit__()
        time.sleep(chance.uniform(0, 1))
        pacs.__enter__()
