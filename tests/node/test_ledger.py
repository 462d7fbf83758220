"""The ledger's rules, without a node around them."""

import sqlite3
import time
from contextlib import closing
from itertools import count

import pytest

from dicomnode.config import Settings
from dicomnode.errors import DicomnodeError
from dicomnode.node.core import Core
from dicomnode.node.housekeeping import Housekeeper
from dicomnode.node.ledger import jobs, results
from dicomnode.node.ledger.database import Ledger
from dicomnode.node.ledger.reading import Reader, read_ledger
from dicomnode.node.ledger.records import SCHEMA_VERSION, JobState, ResultFile, ResultState
from tests.node.crowd import QUESTIONS, fill

_numbers = count()


@pytest.fixture
def db(tmp_path):
    with closing(Ledger(tmp_path)) as ledger, ledger.transaction() as db:
        yield db


def admit(db, details="A", to="PACS"):
    return jobs.admit(db, jobs.Image("1.2", "1.3", "ACC", details), to, None, [to], f"image{next(_numbers)}")


def add(db, job, kind="sr", to="PACS"):
    name = f"9.{next(_numbers)}"
    return results.add(db, job, ResultFile(kind, "1", name, "2", "1.3", "3", name), [to])


def analysed(db, details="A"):
    """A new job's one result."""
    job = admit(db, details).job
    add(db, job)
    jobs.end_analysis(db, job, JobState.SENDING, None, wants_prior=False)
    return result_of(db, job)


def result_of(db, job):
    (result,) = Reader(db.conn).results_of(job)
    return result


def state_of(db, job):
    return Reader(db.conn).job(job).state


def test_a_rerun_cannot_make_a_second_object_of_a_kind(db):
    job = admit(db).job
    assert [add(db, job, kind) for kind in ("seg", "seg", "sr")] == [True, False, True]


def test_a_second_peer_that_sends_the_same_image_gets_results_too(db):
    assert [admit(db, to=title).duplicate for title in ("PACS", "OTHER", "OTHER")] == [False, False, True]


def test_a_resend_to_other_destinations_doubles_nothing_that_a_failed_job_delivered(db):
    def send(*destinations):
        job = jobs.admit(db, jobs.Image("1.2", "1.3", "ACC", "A"), "PACS", None, list(destinations), "image").job
        results.add(db, job, ResultFile("sr", "1", f"9.{job}", "2", "1.3", "3", "result"), destinations)
        jobs.end_analysis(db, job, JobState.SENDING, None, wants_prior=False)
        return Reader(db.conn).results_of(job)

    taken, refused = send("PACS", "REVIEW")
    results.change(db, taken, ResultState.DELIVERED)
    results.change(db, refused, ResultState.FAILED, "No.")
    assert [result.destination for result in send("PACS", "NEW")] == ["NEW"]
    jobs.dismiss(db, refused.job)
    assert [result.destination for result in send("PACS", "REVIEW", "NEW")] == ["REVIEW"]


def test_a_correction_withholds_what_has_not_been_sent(db):
    waiting = analysed(db)
    assert admit(db, "B").superseded == (waiting.job,)
    assert result_of(db, waiting.job).state == ResultState.WITHDRAWN
    assert not add(db, waiting.job, "overlay")
    results.postpone(db, waiting, "busy", lasting=False)
    assert result_of(db, waiting.job).state == ResultState.WITHDRAWN
    results.change(db, waiting, ResultState.DELIVERED)  # It was on its way.
    assert (state_of(db, waiting.job), result_of(db, waiting.job).state) == ("misfiled", "delivered")


def test_a_correction_that_is_undone_names_the_last_results_made(db):
    first, second = analysed(db, "A"), analysed(db, "B")
    unanalysed, last = admit(db, "C"), admit(db, "A")
    assert not last.duplicate
    assert [state_of(db, job) for job in (first.job, second.job, unanalysed.job)] == ["misfiled"] * 2 + ["superseded"]
    reader = Reader(db.conn)
    assert [result.id for result in reader.predecessors(reader.job(last.job), "PACS")] == [second.id]


def test_a_refused_image_that_is_sent_again_is_analysed_again(db):
    job = admit(db).job
    jobs.end_analysis(db, job, JobState.REFUSED, "The pixels are damaged.", wants_prior=False)
    jobs.purge(db, time.time(), 10)
    assert admit(db).job == job
    revived = Reader(db.conn).job(job)
    assert (revived.state, revived.purged, bool(revived.file)) == ("queued", False, True)


@pytest.mark.parametrize(("lasting", "state"), [(True, "failed"), (False, "sending")])
def test_only_a_lasting_refusal_ends_in_failure_and_neither_is_purged(db, lasting, state):
    first = analysed(db)
    for _ in range(results.MAX_REFUSALS if lasting else 24 * 60):
        results.postpone(db, result_of(db, first.job), "No.", lasting)
    assert state_of(db, first.job) == state
    assert result_of(db, first.job).due_at <= time.time() + 60
    assert not jobs.purge(db, time.time() + 10**9, 10)
    jobs.retry(db, first.job)
    again = result_of(db, first.job)
    assert (again.state, again.due_at, again.sop_instance_uid) == ("waiting", 0, first.sop_instance_uid)


def test_a_restart_makes_waiting_results_due_and_shows_those_of_a_removed_peer(db):
    waiting = analysed(db)
    results.postpone(db, waiting, "busy", lasting=False)
    results.resume(db)
    results.follow_peers(db, ["PACS"], [])
    assert result_of(db, waiting.job).due_at == 0
    results.follow_peers(db, ["OTHER"], [])
    assert "no longer in the configuration" in Reader(db.conn).job(waiting.job).reason
    jobs.dismiss(db, waiting.job)
    assert waiting.file in jobs.purge(db, time.time(), 10)[waiting.job]


def test_a_retry_for_a_removed_peer_fails_again_without_a_restart(tmp_path):
    peers = [{"ae_title": "OTHER", "host": "127.0.0.1", "port": 104}]
    core = Core(Settings.model_validate({"node": {"data_dir": tmp_path}, "peers": peers}))
    with closing(core.ledger):
        with core.ledger.transaction() as db:
            job = analysed(db).job
        for _ in range(2):
            Housekeeper(core).step()
            with core.ledger.transaction() as db:
                assert state_of(db, job) == "failed"
                jobs.retry(db, job)


def test_a_delivered_job_is_kept_for_its_time_and_cannot_be_retried(db):
    result = analysed(db)
    results.change(db, result, ResultState.DELIVERED)
    assert not jobs.purge(db, time.time() - 60, 10)
    with pytest.raises(DicomnodeError, match="is delivered"):
        jobs.retry(db, result.job)


def test_migrations_reach_the_version_and_a_newer_ledger_is_left_alone(tmp_path):
    Ledger(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    for opener in (Ledger, lambda folder: read_ledger(folder).__enter__()):
        with pytest.raises(DicomnodeError, match="Install the newer one"):
            opener(tmp_path)


def test_no_question_does_more_work_in_a_larger_ledger(tmp_path):
    def steps(size):
        (tmp_path / str(size)).mkdir()
        counted = dict.fromkeys(QUESTIONS, 0)
        with closing(Ledger(tmp_path / str(size))) as ledger:
            fill(ledger, size)
            for name, ask in QUESTIONS.items():
                with ledger.transaction() as db:
                    db.conn.set_progress_handler(lambda name=name: counted.update({name: counted[name] + 1}), 10)
                    ask(db)
        return counted

    small, large = steps(1000), steps(20_000)
    assert {name: large[name] for name in QUESTIONS if large[name] > 1.5 * small[name] + 5} == {}
