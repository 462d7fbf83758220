"""The ledger's questions and commands at a million jobs, in CPU time.

python -m benchmarks.node_ledger
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.markdown import print_table
from dicomnode.node.ledger.database import Ledger
from tests.node.crowd import QUESTIONS, fill
from tests.node.harness import Node


def command_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "dicomnode", *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    size, rows = parser.parse_args().jobs, []
    with tempfile.TemporaryDirectory() as folder:
        node = Node(Path(folder), [{"ae_title": "PACS", "host": "127.0.0.1", "port": 4242}])
        node.data.mkdir()
        with closing(Ledger(node.data)) as ledger:
            fill(ledger, size)
            for name, ask in QUESTIONS.items():
                start = time.process_time()
                with ledger.transaction() as db:
                    ask(db)
                rows.append((name, f"{(time.process_time() - start) * 1000:.1f}"))
        for command in ("jobs", "jobs --accession A500", "jobs --state failed", "retry --all"):
            seconds = command_seconds(*command.split(), "--config", node.config)
            rows.append((f"`dicomnode {command}`", f"{seconds * 1000:.0f}"))
        megabytes = (node.data / "ledger.sqlite").stat().st_size // 2**20
    print_table(f"{size:,} jobs, {megabytes} MB", ("Question or command", "CPU ms"), rows)


if __name__ == "__main__":
    main()
