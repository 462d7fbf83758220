"""Seeded damage to small images in every form: each must load or be refused, quickly.

python -m benchmarks.mutations --count 10000
"""

import argparse
import faulthandler
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.markdown import print_table
from dicomnode.findings import ModelIdentity, OcclusalFindings
from dicomnode.reports.objects import result_objects
from dicomnode.reports.options import ReportOptions
from tests.support import mutations
from tests.support.sources import encoded

HANG_SECONDS = 30
NO_TEETH = OcclusalFindings(ModelIdentity("none", "0", "0" * 64, True), (), None, side_assumed=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    outcomes, slowest = Counter(), 0.0
    with tempfile.TemporaryDirectory() as folder:
        files = mutations.originals(Path(folder))
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            start = time.process_time()
            outcomes[attempt(mutations.mutated(files, seed), Path(folder, "mutant"), seed)] += 1
            slowest = max(slowest, time.process_time() - start)
    faulthandler.cancel_dump_traceback_later()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print_table(
        "Mutations",
        ("Forms", "Loaded", "Refused", "Faults", "Slowest, CPU s", "Peak memory, MB"),
        [(len(files), outcomes["loaded"], outcomes["refused"], outcomes["fault"], f"{slowest:.2f}", megabytes)],
    )
    raise SystemExit(bool(outcomes["fault"]))


def attempt(data, path, seed):
    """A header that loads must also be good enough to build a result on."""
    try:
        picture = mutations.load_or_refuse(data, path)
        if picture is None:
            return "refused"
        for result in result_objects(NO_TEETH, picture, ReportOptions(objects=("sr",))):
            encoded(result.dataset)
    except Exception as error:
        print(f"Seed {seed}: {error!r:.300}")
        return "fault"
    return "loaded"


if __name__ == "__main__":
    main()
