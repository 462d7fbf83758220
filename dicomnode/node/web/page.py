"""The status page. It has no script and changes nothing, and every value passes through `escape`."""

from collections.abc import Iterable, Sequence
from html import escape

from dicomnode import __version__
from dicomnode.node.core import Core
from dicomnode.node.ledger.reading import Reader
from dicomnode.node.ledger.records import Job, JobState, ResultState
from dicomnode.node.listing import JOB_COLUMNS, RESULT_COLUMNS, job_row, local_time, result_row
from dicomnode.node.web.health import obstacles

_ROWS = 50
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; color: #1b1f23; max-width: 80rem; margin: 1.5rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin: 1.8rem 0 .4rem } p { margin: .4rem 0 }
table { border-collapse: collapse; width: 100% } th { background: #f1f3f5 }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid #d8dde2 }
td:not(:last-child) { white-space: nowrap } section { overflow-x: auto }
.good, .bad { padding: .6rem .8rem; border-left: 6px solid; font-weight: 600 }
.good { background: #e7f1fb; border-color: #0072b2 } .bad { background: #fdeee3; border-color: #d55e00 }
"""


def status_page(core: Core) -> str:
    with core.ledger.reading() as reader:
        counts = reader.open_jobs()
        queue = reader.latest(_ROWS, JobState.QUEUED) + reader.latest(_ROWS, JobState.SENDING)
        sections = [
            _misfiled(reader),
            _jobs(
                *(f"Failures ({counts[JobState.FAILED]})", reader, reader.latest(_ROWS, JobState.FAILED)),
                "Mend the cause and run: dicomnode retry JOB",
            ),
            _jobs(f"Queue ({counts[JobState.QUEUED]} to analyse, {counts[JobState.SENDING]} to send)", reader, queue),
            _peers(core, reader),
            _jobs("Latest jobs", reader, reader.latest(20)),
        ]
    monitor, title = core.monitor, escape(core.settings.node.ae_title)
    troubles = [*obstacles(core), *filter(None, [monitor.worker_problem])]
    troubles += [f"{name} cannot be reached." for name, peer in monitor.peers.items() if peer.problem]
    troubles += [f"Jobs {state}: {counts[state]}." for state in (JobState.FAILED, JobState.MISFILED) if counts[state]]
    workers = ", ".join(monitor.ready_workers.copy().values()) or "none"
    facts = f"Version {__version__}. Workers: {workers}. Free disk: {core.spool.free_bytes() / 2**30:.1f} GB."
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="15">'
        f'<meta name="viewport" content="width=device-width"><title>{title} status</title><style>{_STYLE}</style>'
        f'<h1>dicomnode {title}</h1><p class="{"bad" if troubles else "good"}">'
        f"{escape(' '.join(troubles) or 'Ready. Nothing needs attention.')}</p>"
        f"<p>{escape(facts)}</p>{''.join(sections)}"
    )


def _section(heading: str, columns: Sequence[str], rows: Iterable[Sequence[object]], advice: str = "") -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    content = f"<p>{escape(advice)}</p><table>{line('th', columns)}{body}</table>" if body else "<p>None.</p>"
    return f"<section><h2>{escape(heading)}</h2>{content}</section>"


def _jobs(heading: str, reader: Reader, jobs: list[Job], advice: str = "") -> str:
    return _section(heading, JOB_COLUMNS, (job_row(job, reader.results_of(job.id)) for job in jobs), advice)


def _misfiled(reader: Reader) -> str:
    rows = [
        (job.id, job.accession or "", *result_row(result))
        for job in reader.latest(_ROWS, JobState.MISFILED)
        for result in reader.results_of(job.id)
    ]
    advice = (
        "These were made before the image's patient details were corrected. Remove them from the PACS, "
        "where even a withdrawn one may have arrived, and then run: dicomnode dismiss JOB"
    )
    return _section("Objects in the wrong chart", ("Job", "Accession", *RESULT_COLUMNS), rows, advice) if rows else ""


def _peers(core: Core, reader: Reader) -> str:
    waiting = reader.owed(ResultState.WAITING)
    rows = [
        (
            *(title, local_time(peer.heard_at), local_time(peer.delivered_at), waiting.get(title, 0)),
            peer.problem or ("Reachable" if peer.delivered_at else "Nothing sent since the node started"),
        )
        for title, peer in core.monitor.peers.items()
    ]
    return _section("Peers", ("Peer", "Last heard from", "Last delivery", "Results waiting", "State"), rows)
