"""DICOM and HTTP over TLS, with certificates checked at both ends."""

import socket
import ssl
import subprocess
from http.client import HTTPSConnection

import pytest
from dicomweb_client import DICOMwebClient
from pynetdicom import AE, build_context, evt
from pynetdicom.sop_class import Verification
from requests import Session

from tests.node.harness import Node, image, make_certificates, modalities, peer
from tests.support import sources
from tests.support.needs import needs_tool
from tests.support.network import free_port
from tests.support.pacs import Pacs

TOKEN, PEER_TOKEN = "operator-" * 3, "the-pacs-" * 3


def context(server, ca, certificate=None, key=None):
    made = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH, cafile=ca)
    made.verify_mode = ssl.CERT_REQUIRED
    if certificate:
        made.load_cert_chain(certificate, key)
    return made


class TlsPacs(Pacs):
    def __init__(self, title, certificates):
        super().__init__(title, free_port())
        self.tls = context(True, **certificates)

    def __enter__(self):
        handlers = [(evt.EVT_C_STORE, self.store)]
        self.ae.start_server(("127.0.0.1", self.port), False, self.tls, handlers)
        return self


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    ours, foreign = make_certificates(folder), make_certificates(folder, "foreign")
    with TlsPacs("PACS", ours) as pacs, TlsPacs("IMPOSTOR", foreign | {"ca": ours["ca"]}) as impostor:
        peers = [peer(pacs, dicomweb={"incoming_token": PEER_TOKEN}), peer(impostor)]
        http = {"certificate": ours["certificate"], "key": ours["key"], "token": TOKEN}
        with Node(folder, peers, tls=ours, http=http) as node:
            yield node, pacs, impostor, ours, foreign


def store(node, certificates, source, calling):
    tls = ["+tls", certificates["key"], certificates["certificate"], "+cf", certificates["ca"]]
    address = ["-aet", calling, "-aec", "DENTAL_AI", "127.0.0.1", str(node.port)]
    subprocess.run([needs_tool("storescu"), *tls, *address, sources.saved(source, node.folder / "in.dcm")], check=True)


def test_an_image_and_its_results_travel_by_mutual_tls_past_a_silent_caller(secured):
    node, pacs, _, ours, _ = secured
    source = image()
    with socket.create_connection(("127.0.0.1", node.port)):
        store(node, ours, source, "PACS")
    node.wait_for("delivered", job=node.job_of(source).id)
    assert modalities(source, pacs.received) == ["SEG", "SR"]


def test_a_caller_needs_a_certificate_from_the_sites_authority(secured):
    node, _, _, ours, foreign = secured

    def admitted(tls):
        contexts, tls_args = [build_context(Verification)], tls and (tls, "127.0.0.1")
        association = AE("PACS").associate("127.0.0.1", node.port, contexts, "DENTAL_AI", tls_args=tls_args)
        established = association.is_established
        association.release()
        return established

    callers = (None, context(False, ours["ca"]), context(False, **foreign | {"ca": ours["ca"]}), context(False, **ours))
    assert list(map(admitted, callers)) == [False, False, False, True]


def test_results_are_not_given_to_a_peer_with_a_foreign_certificate(secured):
    node, _, impostor, ours, _ = secured
    store(node, ours, image(), "IMPOSTOR")
    assert "tls.ca" in node.wait_for("peer-down", peer="IMPOSTOR")["reason"]
    assert not impostor.received


@pytest.mark.parametrize(
    ("path", "authorization", "status"),
    [
        ("/healthz", "", 200),
        ("/", "", 401),
        ("/metrics", f"Bearer {PEER_TOKEN}", 401),
        ("/metrics", "Basic ???", 401),
        ("/metrics", f"Bearer {TOKEN}", 200),
        ("/", "Basic eDpvcGVyYXRvci1vcGVyYXRvci1vcGVyYXRvci0=", 200),
    ],
)
def test_https_needs_the_token_for_all_but_health(secured, path, authorization, status):
    node, _, _, ours, _ = secured
    connection = HTTPSConnection("127.0.0.1", node.http_port, context=context(False, ours["ca"]))
    connection.request("GET", path, headers={"Authorization": authorization})
    assert connection.getresponse().status == status
    connection.close()


def test_stow_comes_in_by_https_from_a_dicomweb_library(secured):
    node, pacs, _, ours, _ = secured
    with Session() as session:
        session.verify, session.trust_env = str(ours["ca"]), False
        url, headers = f"https://127.0.0.1:{node.http_port}/dicom-web", {"Authorization": f"Bearer {PEER_TOKEN}"}
        source = image()
        answer = DICOMwebClient(url, session, headers=headers, chunk_size=50_000).store_instances([source])
    assert answer.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
    node.wait_for("delivered", job=node.job_of(source).id)
    assert modalities(source, pacs.received) == ["SEG", "SR"]
