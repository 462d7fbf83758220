"""Jobs and results as rows of text, for `dicomnode jobs` and the status page alike."""

import json
import time

from dicomnode.node.ledger.records import Job, JobState, Result, ResultState
from dicomnode.text import printable

JOB_COLUMNS = ("Job", "Received", "From", "Accession", "State", "Details")
RESULT_COLUMNS = ("To", "Object", "State", "SOP Instance UID")


def local_time(seconds: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds)) if seconds else "-"


def job_row(job: Job, results: list[Result]) -> tuple[str, ...]:
    accession = "(purged)" if job.purged else job.accession or "-"
    details = " ".join(filter(None, [job.reason or _progress(job, results), job.prior_note]))
    return str(job.id), local_time(job.received_at), job.sender, accession, job.state, details


def result_row(result: Result) -> tuple[str, ...]:
    return result.destination, result.kind, result.state, result.sop_instance_uid


def _progress(job: Job, results: list[Result]) -> str:
    groups: dict[tuple[str, ResultState, str | None], list[str]] = {}
    for result in results:
        groups.setdefault((result.destination, result.state, result.reason), []).append(result.kind)
    if job.state == JobState.DELIVERED and not results:
        return "It gave no object that its destinations take and do not have."
    return " ".join(
        f"{', '.join(kinds)} to {destination}: {state}.{f' {reason}' if reason else ''}"
        for (destination, state, reason), kinds in groups.items()
    )


def as_text(found: list[tuple[Job, list[Result]]], with_objects: bool) -> str:
    if not found:
        return "No job matches."
    rows = [list(map(printable, job_row(*each))) for each in found]
    widths = [max(map(len, column)) for column in zip(JOB_COLUMNS, *rows, strict=True)]
    lines = []
    for row, (_, results) in zip([JOB_COLUMNS, *rows], [(None, []), *found], strict=True):
        lines.append("  ".join(map(str.ljust, row, widths)).rstrip())
        if with_objects:
            lines += ["      " + "  ".join(map(str.ljust, result_row(result), (0, 7, 9, 0))) for result in results]
    return "\n".join(lines)


def as_json(found: list[tuple[Job, list[Result]]]) -> str:
    job_keys = ("id", "received_at", "sender", "accession", "study_uid", "sop_instance_uid", "route", "state", "reason")
    result_keys = ("destination", "kind", "state", "reason", "series_uid", "sop_instance_uid")
    jobs = [
        {key: getattr(job, key) for key in (*job_keys, "prior_note", "superseded_by", "purged")}
        | {"results": [{key: getattr(result, key) for key in result_keys} for result in results]}
        for job, results in found
    ]
    return json.dumps(jobs, indent=2)
