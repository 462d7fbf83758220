"""Many senders, kills and outages at once, on small images and with a stand-in for the networks.

python -m benchmarks.node_soak
"""

import argparse
import random
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.markdown import print_table
from tests.node import soak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("images", 1000), ("senders", 20), ("faults", 50), ("calm", 500), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = vars(parser.parse_args())
    kinds = ("node", "outage", "worker", "node", "outage")
    faults = [kinds[turn % len(kinds)] for turn in range(arguments["faults"])]
    random.Random(arguments["seed"]).shuffle(faults)
    with tempfile.TemporaryDirectory() as folder:
        outcome = soak.run(Path(folder), **arguments | {"faults": faults})
    counts = {name: value for name, value in vars(outcome).items() if name != "megabytes"}
    print_table(f"Soak, with faults {dict(Counter(faults))}", list(counts), [counts.values()])
    rows = [(step * arguments["calm"] // 5, *map(round, sizes)) for step, sizes in enumerate(outcome.megabytes, 1)]
    print_table("Resident memory after the faults", ("Images", "Serving process, MB", "Worker, MB"), rows)
    raise SystemExit(bool(outcome.lost or outcome.doubled or outcome.misfiled))


if __name__ == "__main__":
    main()
