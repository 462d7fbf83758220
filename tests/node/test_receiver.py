"""Who gets in, and what the DICOM port does with each kind of object."""

import random
import socket
import struct
import subprocess
import zlib
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from pydicom import uid
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.dsutils import create_file_meta, encode_file_meta
from pynetdicom.sop_class import StorageCommitmentPushModel, Verification

from tests.node.harness import image, modalities
from tests.support import sources
from tests.support.needs import needs_tool
from tests.support.network import wait_until

DX = uid.DigitalXRayImageStorageForPresentation


@contextmanager
def association_with(node, *contexts, calling="PACS", called="DENTAL_AI", **options):
    association = AE(calling).associate(
        "127.0.0.1", node.port, [*contexts] or [build_context(Verification)], called, **options
    )
    try:
        yield association
    finally:
        association.release()


@pytest.fixture
def store_bytes(site, tmp_path, monkeypatch):
    """Sends an encoded data set as it is, and gives the status."""
    monkeypatch.setattr(_config, "STORE_SEND_CHUNKED_DATASET", True)

    def store(data, sop_class=DX, syntax=uid.ExplicitVRLittleEndian):
        meta = create_file_meta(sop_class_uid=sop_class, sop_instance_uid=uid.generate_uid(), transfer_syntax=syntax)
        (tmp_path / "raw").write_bytes(bytes(128) + b"DICM" + encode_file_meta(meta) + data)
        with association_with(site[0], build_context(sop_class, syntax)) as association:
            return association.send_c_store(tmp_path / "raw")

    return store


def closes(connection):
    connection.settimeout(30)
    with suppress(ConnectionResetError):
        while connection.recv(4096):
            pass
    return True


def test_dcmtk_can_echo_and_store(site, tmp_path):
    node, pacs = site
    source, address = image(), ["-aet", "PACS", "-aec", "DENTAL_AI", "127.0.0.1", str(node.port)]
    subprocess.run([needs_tool("echoscu"), *address], check=True)
    subprocess.run([needs_tool("storescu"), *address, sources.saved(source, tmp_path / "in.dcm")], check=True)
    node.wait_for("delivered", job=node.job_of(source).id)
    assert modalities(source, pacs.received) == ["SEG", "SR"]


@pytest.mark.parametrize(
    ("calling", "called", "why"),
    [
        ("STRANGER", "DENTAL_AI", "The calling AE title is not under [[peers]]."),
        ("ELSEWHERE", "DENTAL_AI", "The address is neither this peer's host nor in its also_from."),
        ("PACS", "OTHER", "The called AE title is not node.ae_title."),
    ],
)
def test_only_a_configured_title_from_its_own_address_gets_in(site, calling, called, why):
    with association_with(site[0], calling=calling, called=called) as association:
        assert association.is_rejected
    assert site[0].wait_for("rejected", calling=calling, called=called)["reason"] == why


def test_a_peer_that_may_not_send_can_only_echo(site):
    with association_with(site[0], build_context(Verification), build_context(DX), calling="ARCHIVE") as association:
        assert [context.abstract_syntax for context in association.accepted_contexts] == [Verification]


def test_storage_commitment_is_never_granted(site):
    with association_with(site[0], build_context(StorageCommitmentPushModel)) as association:
        assert association.rejected_contexts


def test_a_mixed_study_is_accepted_whole_and_only_its_panoramic_is_kept(site):
    node, pacs = site
    panoramic = image()
    study, files = {"StudyInstanceUID": panoramic.StudyInstanceUID}, node.spooled()
    volume = sources.header(uid.EnhancedCTImageStorage, "CT", **study)
    volume.set_pixel_data(np.zeros((40, 256, 256), np.uint16), "MONOCHROME2", 12)  # Past the limit on size.
    others = [
        volume,
        image(SOPClassUID=uid.DigitalIntraOralXRayImageStorageForPresentation, Modality="IO", **study),
        sources.header(uid.BasicTextSRStorage, "SR", **study),
        sources.header("1.2.826.0.1.3680043.8.498.77", "OT", **study),
    ]
    assert pacs.push(node.port, *others) == [0] * 4
    assert node.spooled() == files
    assert all(job.state == "skipped" and job.reason for job in map(node.job_of, others))
    node.finish(pacs, panoramic)


def test_an_image_past_the_size_limit_is_refused_in_words(site, store_bytes):
    files = site[0].spooled()
    answer = store_bytes(struct.pack("<HH2sHL", 0x7FE0, 0x10, b"OW", 0, 3 * 2**20) + bytes(3 * 2**20))
    assert (answer.Status, answer.ErrorComment) == (0xC000, "The image is larger than limits.object_megabytes, 2 MB.")
    assert site[0].spooled() == files


SEQUENCE = struct.pack("<HH2sHL", 0x0008, 0x1140, b"SQ", 0, 0xFFFFFFFF)
ITEM = struct.pack("<HHL", 0xFFFE, 0xE000, 0xFFFFFFFF)
EMPTY_ITEM = struct.pack("<HHL", 0xFFFE, 0xE000, 0)


def test_hostile_headers_are_refused_in_little_memory(site, store_bytes):
    server = psutil.Process(site[0].process.pid)
    before = server.memory_info().rss
    deflater = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    bomb = deflater.compress(struct.pack("<HH2sHL", 0x0009, 0x1000, b"OB", 0, 2**28))
    bomb += b"".join(deflater.compress(bytes(2**24)) for _ in range(16)) + deflater.flush()
    answers = {
        "nests": store_bytes((SEQUENCE + ITEM) * 5000),
        "more than the limit": store_bytes(SEQUENCE + EMPTY_ITEM * 200_000),
        "larger than the limit": store_bytes(bomb, syntax=uid.DeflatedExplicitVRLittleEndian),
    }
    for words, answer in answers.items():
        assert answer.Status == 0xC000
        assert words in answer.ErrorComment
    peak = int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    assert peak - before < 150 * 2**20
    assert store_bytes((SEQUENCE + ITEM) * 5000, uid.ComprehensiveSRStorage).Status == 0


def test_an_unreadable_modality_is_refused_in_words_and_fails_no_report(site, store_bytes):
    modality = struct.pack("<HH2sH", 0x0008, 0x0060, b"FD", 2) + b"PX"
    answer = store_bytes(modality)
    assert (answer.get("Status"), answer.get("ErrorComment")) == (0xC000, "The header is damaged.")
    assert store_bytes(modality, uid.ComprehensiveSRStorage).Status == 0


def test_a_header_with_a_large_private_block_is_read(site):
    node, pacs = site
    source = image()
    source.private_block(0x0009, "MAKER", create=True).add_new(0, "OB", bytes(1_200_000))
    assert node.finish(pacs, source).accession == source.AccessionNumber


def test_header_text_forms_no_path_and_no_other_account_can_read_a_file(site):
    node, pacs = site
    node.finish(pacs, image(SOPInstanceUID="../../escape", PatientID="../..", AccessionNumber="/tmp/escape"))
    assert not list(node.folder.rglob("*escape*"))
    assert not [path for path in (node.data, *node.data.rglob("*")) if path.stat().st_mode & 0o077]


def test_associations_past_the_limit_are_told_to_try_later(site):
    with ExitStack() as stack:
        associations = [stack.enter_context(association_with(site[0])) for _ in range(5)]
        assert [association.is_established for association in associations] == [True] * 4 + [False]
        assert associations[-1].acceptor.primitive.result_str == "Rejected Transient"


def test_silent_and_overlong_callers_are_cut_off_while_others_are_served(site):
    node, pacs = site
    openings = (b"", b"\x01\x00\x00\x00\x01\x00half", b"\x01\x00\xff\xff\xff\xff")
    with ExitStack() as stack:
        idle = stack.enter_context(association_with(node))
        connections = [stack.enter_context(socket.create_connection(("127.0.0.1", node.port))) for _ in openings]
        for connection, opening in zip(connections, openings, strict=True):
            connection.sendall(opening)
        node.finish(pacs, image())
        assert all(map(closes, connections))
        wait_until(lambda: idle.is_aborted)


def recorded_push(node):
    """The PDUs of one push."""
    pdus = []
    handlers = [(evt.EVT_DATA_SENT, lambda event: pdus.append(bytes(event.data)))]
    context = build_context(DX, uid.ExplicitVRLittleEndian)
    with association_with(node, context, evt_handlers=handlers) as association:
        assert association.send_c_store(image(StudyDescription="refuse")).Status == 0
    return pdus


def test_half_an_image_leaves_no_file(site):
    node, _ = site
    request, command, data, _ = recorded_push(node)
    wait_until(lambda: node.get("/metrics")[1].count('dicomnode_jobs{state="queued"} 0.0'))
    files = node.spooled()
    with socket.create_connection(("127.0.0.1", node.port)) as connection:
        connection.sendall(request)
        connection.recv(4096)
        connection.sendall(command + data[:11] + b"\0" + data[12:])  # The last fragment, marked as not the last.
        wait_until(lambda: node.spooled() - files)
    wait_until(lambda: not node.spooled() - files)


def test_damaged_pdus_leave_the_node_serving_with_no_thread_behind(site):
    node, pacs = site
    pdus, server = recorded_push(node), psutil.Process(node.process.pid)
    threads = server.num_threads()
    for seed in range(60):
        chance, damaged = random.Random(seed), [bytearray(pdu) for pdu in pdus]
        victim = chance.choice(damaged)
        for _ in range(chance.randint(1, 4)):
            victim[chance.randrange(min(len(victim), 300))] = chance.randrange(256)
        with socket.create_connection(("127.0.0.1", node.port), timeout=0.3) as connection, suppress(OSError):
            connection.sendall(damaged[0])
            connection.recv(4096)
            connection.sendall(b"".join(damaged[1:3]))
            connection.shutdown(socket.SHUT_WR)
            connection.recv(4096)
    wait_until(lambda: server.num_threads() <= threads, what="the connections' threads to end")
    node.finish(pacs, image())
    assert not [line for line in node.lines if not line.startswith("{")]
