"""A light executor in place of the networks, whose loading would take most of each test's time.

An image's StudyDescription can make it misbehave. Files in the folder STAND_IN_DIR steer and record it.
"""

import os
import pickle
import signal
import sys
import time
from pathlib import Path

from dicomnode.config import load_settings
from dicomnode.errors import CardLostError, RefusedError
from dicomnode.node.work.messages import CardsFound

SERVE = [sys.executable, "-c", "from tests.node.stand_in import main; main()"]


class StandIn:
    device = "stand-in"

    def __init__(self, settings, number):
        from tests.reports import examples

        self._examples, self._folder = examples, Path(os.environ["STAND_IN_DIR"])
        self._note("loads", number)

    def _note(self, name, value):
        with (self._folder / name).open("a") as file:
            file.write(f"{os.getpid()} {value}\n")

    def _obey(self, picture):
        match str(picture.source.get("StudyDescription", "")):
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                sum(range(10**15))  # Like a decoder, it never lets go of the interpreter.
            case "refuse":
                raise RefusedError("The picture is not an upright panoramic radiograph.")
            case "bug" if not (self._folder / "mended").exists():
                raise KeyError(str(picture.source.PatientName))

    def analyse(self, picture, rivals):
        examples = self._examples
        self._note("analyses", rivals)
        if (self._folder / "spy").exists():
            (self._folder / "spy").write_bytes(pickle.dumps(picture))
        while (self._folder / "hold").exists():
            time.sleep(0.02)
        if (flag := self._folder / "card-fails").exists():
            flag.unlink()
            raise CardLostError("The GPU has failed.")
        self._obey(picture)
        findings = examples.mouth([examples.tooth(11), examples.tooth(36, 22.0, 2)])
        return examples.resized(findings, picture.pixels.shape[1::-1])

    def compare(self, before, after):
        self._obey(before)
        return self._examples.progression()


def open_stand_in(settings, number):
    if cards := int(os.environ.get("STAND_IN_CARDS", 0)):
        return CardsFound(tuple(f"cpu:{index}" for index in range(cards)))  # From here on, all is the product's own.
    if settings.cluster:
        from dicomnode.node.work.cluster import ClusterExecutor

        return ClusterExecutor(settings, StandIn)
    return StandIn(settings, number)


def main():
    from dicomnode.node.service import serve

    serve(load_settings(Path(sys.argv[1])), open_stand_in)
