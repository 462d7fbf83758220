"""Finding a patient's earlier images on a peer, and fetching one by C-GET or C-MOVE (PS3.4 annex C)."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom import build_context, build_role
from pynetdicom.association import Association

from dicomnode.config import Peer
from dicomnode.imaging.triage import skip_reason
from dicomnode.node.arrival import Announcement, Arrival, Refusal
from dicomnode.node.core import Core
from dicomnode.node.dimse.calling import Caller
from dicomnode.node.dimse.wire import Inbox
from dicomnode.node.errors import PeerError
from dicomnode.node.header import text

FIND, MOVE, GET = (f"1.2.840.10008.5.1.4.1.2.2.{service}" for service in (1, 2, 3))
"""Of the study root model."""
MAX_CANDIDATES = 12
MAX_STUDIES = 50

_PENDING = (0xFF00, 0xFF01)
_RADIOGRAPHS, _PHOTOGRAPHS = {"PX", "DX", "CR", "RG"}, {"XC", "ES", "GM"}
_LIKELY_CLASSES = (
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.ComputedRadiographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
)
_SYNTAXES = (
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLossless),
    *(uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.JPEG2000, uid.JPEGBaseline8Bit),
)


def _identity(header: Dataset) -> tuple[str, str]:
    return text(header, "PatientID"), text(header, "IssuerOfPatientID")


def _day(header: Dataset) -> str:
    return "".join(filter(str.isdigit, text(header, "StudyDate")))


def why_no_query(current: Dataset) -> str | None:
    patient, issuer = _identity(current)
    if not patient or len(_day(current)) != 8:
        return "The image has no patient ID or no study date."
    if set(patient + issuer) & set("*?\\"):
        return "The patient ID or its issuer has a wildcard, and could match other patients."
    return None


class Order:
    """One image that has been asked for. It is kept only if its own header names the same patient."""

    def __init__(self, core: Core, peer: Peer, current: Dataset, sop_instance_uid: str) -> None:
        self.key = peer.ae_title, sop_instance_uid
        self.path: Path | None = None
        self.open = True
        self._core, self._identity = core, _identity(current)

    def recipient(self, announced: Announcement) -> "_Delivery":
        def wanted(header: Dataset) -> bool:
            asked = self.open and announced.sop_instance_uid == self.key[1]
            return asked and _identity(header) == self._identity and not skip_reason(header)

        return _Delivery(self, Arrival(self._core, announced, wanted))


class _Delivery:
    def __init__(self, order: Order, arrival: Arrival) -> None:
        self._order, self.arrival = order, arrival

    def accept(self) -> Refusal | None:
        if self._order.open and not self._order.path:
            self._order.path, self.arrival.path = self.arrival.path, None
        return self.arrival.refusal


class Doorstep:
    """Tells the receiver which objects answer the node's own C-MOVE, however late, and so are no new jobs."""

    def __init__(self, ae_title: str) -> None:
        self._ae_title = ae_title
        self.orders: deque[Order] = deque(maxlen=1000)

    def recipient(self, peer: Peer, announced: Announcement) -> _Delivery | None:
        if announced.move_originator.strip() == self._ae_title:
            for order in reversed(self.orders.copy()):
                if order.key == (peer.ae_title, announced.sop_instance_uid):
                    return order.recipient(announced)
        return None


class Archive:
    def __init__(self, core: Core, peer: Peer, doorstep: Doorstep) -> None:
        self._core, self._peer, self._doorstep = core, peer, doorstep
        self._caller = Caller(core.settings, peer)

    def candidates(self, current: Dataset) -> list[Dataset]:
        """The keys of images from earlier days that may be of the same kind, the latest first."""
        with self._caller.session([build_context(FIND)]) as association:
            return list(islice(_earlier_images(association, current), MAX_CANDIDATES))

    def fetch(self, current: Dataset, candidate: Dataset) -> Path | None:
        """A file in the spool, for the caller to delete. None for another patient's image, or one not to be had."""
        keys = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
        query = _query("IMAGE", **{keyword: text(candidate, keyword) for keyword in keys})
        order = Order(self._core, self._peer, current, query.SOPInstanceUID)
        try:
            if self._peer.priors == "move":
                status = self._move(query, order)
            else:
                status = self._get(query, order, text(candidate, "SOPClassUID"))
        finally:
            order.open = False
        if not order.path and (status is None or status == 0xA801):
            raise PeerError("The peer does not send the earlier image. Check that it allows the node to retrieve.")
        return order.path

    def _move(self, query: Dataset, order: Order) -> int | None:
        self._doorstep.orders.append(order)
        with self._caller.session([build_context(MOVE)]) as association:
            return _final_status(association.send_c_move(query, self._core.settings.node.ae_title, MOVE))

    def _get(self, query: Dataset, order: Order, sop_class: str) -> int | None:
        classes = [sop_class] if sop_class else _LIKELY_CLASSES
        contexts = [build_context(GET), *(build_context(name, syntax) for name in classes for syntax in _SYNTAXES)]
        with self._caller.session(contexts, [build_role(name, scp_role=True) for name in classes]) as association:
            inbox = Inbox(association, order.recipient)
            try:
                return _final_status(association.send_c_get(query, GET))
            finally:
                inbox.discard()


def _final_status(answers: Iterator[tuple[Dataset, Dataset | None]]) -> int | None:
    status: int | None = deque(answers, maxlen=1)[0][0].get("Status")
    return status


def _query(level: str, **keys: str) -> Dataset:
    query = Dataset()
    query.QueryRetrieveLevel = level
    for keyword, value in keys.items():
        setattr(query, keyword, value)
    if not "".join(keys.values()).isascii():
        query.SpecificCharacterSet = "ISO_IR 192"
    return query


def _find(association: Association, level: str, **keys: str) -> list[Dataset]:
    found = []
    for status, answer in association.send_c_find(_query(level, **keys), FIND):
        if status.get("Status") not in (0, *_PENDING):
            raise PeerError("The peer does not answer the query. Check that it allows the node to query.")
        if answer:
            found.append(answer)
    return found


def _earlier_images(association: Association, current: Dataset) -> Iterator[Dataset]:
    patient, issuer = _identity(current)
    modality = text(current, "Modality")
    other_kind = _PHOTOGRAPHS if modality in _RADIOGRAPHS else _RADIOGRAPHS if modality in _PHOTOGRAPHS else set()
    found = _find(association, "STUDY", PatientID=patient, IssuerOfPatientID=issuer, StudyDate="", StudyInstanceUID="")
    # A peer may match loosely, or not know issuers. The image's own header has the last word.
    studies = [s for s in found if _identity(s) in ((patient, issuer), (patient, "")) and "0" < _day(s) < _day(current)]
    for study in sorted(studies, key=_day, reverse=True)[:MAX_STUDIES]:
        place = {"StudyInstanceUID": text(study, "StudyInstanceUID")}
        for series in _find(association, "SERIES", **place, SeriesInstanceUID="", Modality="", Manufacturer=""):
            if not skip_reason(series) and text(series, "Modality") not in other_kind:
                place_in_study = place | {"SeriesInstanceUID": text(series, "SeriesInstanceUID")}
                for image in _find(association, "IMAGE", **place_in_study, SOPInstanceUID="", SOPClassUID=""):
                    image.StudyInstanceUID, image.SeriesInstanceUID = place_in_study.values()
                    if text(image, "SOPInstanceUID") and not skip_reason(image):
                        yield image
