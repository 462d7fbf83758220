"""A PACS that says Success and then has not kept the object."""

import threading

from pydicom import Dataset
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.sop_class import StorageCommitmentPushModel as Commitment
from pynetdicom.sop_class import StorageCommitmentPushModelInstance as CommitmentInstance

from tests.node.harness import Node, image, peer
from tests.support.network import free_port
from tests.support.pacs import Pacs


class ForgetfulPacs(Pacs):
    """Denies the first request, and reports on the association that asked."""

    def __enter__(self):
        self.requests = []
        self.ae.add_supported_context(Commitment)
        handlers = [(evt.EVT_C_STORE, self.store), (evt.EVT_N_ACTION, self.note), (evt.EVT_PDU_SENT, self.follow_up)]
        self.ae.start_server(("127.0.0.1", self.port), block=False, evt_handlers=handlers)
        self.report = None
        return self

    def note(self, event):
        request, self.report = event.action_information, Dataset()
        self.report.TransactionUID = request.TransactionUID
        keyword = "ReferencedSOPSequence" if self.requests else "FailedSOPSequence"
        setattr(self.report, keyword, request.ReferencedSOPSequence)
        self.requests.append(request)
        return 0, None

    def follow_up(self, event):
        if self.report and event.assoc.accepted_contexts[0].abstract_syntax == Commitment:
            report, self.report = self.report, None
            arguments = [report, 2 if "FailedSOPSequence" in report else 1, Commitment, CommitmentInstance]
            threading.Thread(target=event.assoc.send_n_event_report, args=arguments).start()


def test_a_denied_commitment_sends_the_same_object_again_and_none_is_granted_in_return(tmp_path):
    pacs = ForgetfulPacs(port=free_port())
    with pacs, Node(tmp_path, [peer(pacs, commitment=True, results={"objects": ["sr"]})]) as node:
        node.finish(pacs, image())
        assert [len(node.events(name)) for name in ("commitment-denied", "delivered")] == [1, 1]

        roles = [build_role(Commitment, scu_role=True, scp_role=True)]
        association = AE("PACS").associate(
            "127.0.0.1", node.port, [build_context(Commitment)], "DENTAL_AI", ext_neg=roles
        )
        association.accepted_contexts[0]._as_scu = True  # The node has declined that role.
        answer, _ = association.send_n_action(pacs.requests[0], 1, Commitment, CommitmentInstance)
        association.release()
    assert answer.Status == 0x0211
    first, second = pacs.received
    assert first.SOPInstanceUID == second.SOPInstanceUID
