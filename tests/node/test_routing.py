"""Routes, as config/review-archive.toml shows them."""

import pytest

from dicomnode.config import load_settings
from dicomnode.node.routing import decide
from tests.node.harness import ROOT, Node, image, modalities, peer, run_command
from tests.support import sources
from tests.support.network import free_port
from tests.support.pacs import Pacs

EXAMPLE = ROOT / "config" / "review-archive.toml"


@pytest.mark.parametrize(
    ("sender", "attributes", "route", "destinations"),
    [
        ("PACS", {}, "everything else", ("REVIEW",)),
        ("PACS", {"StudyDescription": "Perio recall", "Modality": "DX"}, "periodontology", ("PACS", "REVIEW")),
        ("PACS", {"StudyDescription": "Perio recall", "Modality": "XC"}, "everything else", ("REVIEW",)),
        ("OPG_ROOM", {"StudyDescription": "Perio recall"}, "everything else", ("REVIEW",)),
        ("PACS", {"PatientID": "qa-7", "StudyDescription": "Perio recall"}, "test exposures", ()),
        ("PACS", {"Modality": "IO"}, None, ()),
    ],
)
def test_the_first_route_that_is_met_decides(sender, attributes, route, destinations):
    decision = decide(load_settings(EXAMPLE), sender, image(**attributes))
    assert (decision.route, decision.destinations, bool(decision.skip)) == (route, destinations, not destinations)


def test_check_says_which_route_a_file_meets(tmp_path):
    shown = run_command(EXAMPLE, "check", sources.saved(image(StudyDescription="PERIO"), tmp_path / "a.dcm")).output
    assert 'from PACS: route "periodontology", results to PACS, REVIEW.' in shown
    assert 'from OPG_ROOM: route "everything else", results to REVIEW.' in shown


def test_each_destination_gets_its_own_objects_though_another_is_down(tmp_path, pacs):
    review, routed = Pacs("REVIEW", free_port()), image(StationName="OPG[1]")
    peers = [peer(pacs, results={"objects": ["sr"]}), peer(review, may_send=False)]
    routes = [{"name": "both", "tags": {"StationName": "opg[?]"}, "send_to": ["REVIEW", "PACS"]}]
    with Node(tmp_path, peers, routes=routes) as node:
        assert node.finish(pacs, image(), "skipped").reason == "It meets no route."
        node.finish(pacs, routed, "sent")
        node.wait_for("peer-down", peer="REVIEW")
        assert "REVIEW cannot be reached" in node.get("/")[1]
        with review:
            node.wait_for("delivered")
    assert (modalities(routed, pacs.received), modalities(routed, review.received)) == (["SR"], ["SEG", "SR"])
