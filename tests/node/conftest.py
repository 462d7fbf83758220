import pytest

from tests.node.harness import TOKENS, Node, peer
from tests.support.pacs import Pacs


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    with Pacs() as pacs:
        peers = [
            peer(pacs, dicomweb={"incoming_token": TOKENS["PACS"]}),
            peer(pacs, ae_title="ELSEWHERE", host="127.0.0.2", dicomweb={"incoming_token": TOKENS["ELSEWHERE"]}),
            peer(pacs, ae_title="MIRRORS", mirrored=True),
            peer(pacs, ae_title="ARCHIVE", may_send=False),
        ]
        limits = {"object_megabytes": 2, "associations": 4, "idle_seconds": 3}
        with Node(tmp_path_factory.mktemp("node"), peers, limits=limits) as node:
            yield node, pacs


@pytest.fixture
def site(shared_site):
    """A node and its PACS, shared by the tests that leave both running."""
    yield shared_site
    shared_site[1].status = lambda dataset: 0
