"""What staff do to jobs from the command line, beside the running node or without it."""

import getpass
import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from dicomnode.node.ledger import jobs
from dicomnode.node.ledger.database import Ledger
from dicomnode.node.ledger.reading import read_ledger
from dicomnode.node.logs import AuditTrail


def act(data_dir: Path, action: Literal["retry", "dismiss"], numbers: Sequence[int], all_failed: bool) -> list[int]:
    """Gives the jobs that were changed: all that are named or, on an error, none."""
    with read_ledger(data_dir) as reader:
        failed = [job.id for job in reader.jobs("state = 'failed'")] if all_failed else []
    chosen = list(dict.fromkeys([*numbers, *failed]))
    with closing(Ledger(data_dir)) as ledger, ledger.transaction() as db:
        for number in chosen:
            (jobs.retry if action == "retry" else jobs.dismiss)(db, number)
    for number in chosen:
        AuditTrail(data_dir).record(action, job=number, user=os.environ.get("SUDO_USER") or getpass.getuser())
    return chosen
