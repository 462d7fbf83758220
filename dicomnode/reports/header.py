"""What every result says of itself: whose it is, what made it, that it is unverified, and what it replaces."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import UID, generate_uid

from dicomnode import __version__
from dicomnode.findings import ModelIdentity
from dicomnode.reports import codes
from dicomnode.reports.digest import Digest
from dicomnode.reports.options import ALL_KINDS, ObjectKind
from dicomnode.reports.wording import SIDE_ASSUMED

MANUFACTURER = "dicomnode"
_FIRST_SERIES_NUMBER = 9001
_LONG_STRING = 64
_UTF_8 = "ISO_IR 192"


def _uid_for(*names: str) -> UID:
    """The same names always give the same UID (PS3.5 B.2)."""
    return UID(f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr((MANUFACTURER, *map(str, names)))).int}")


def device_uid(model: ModelIdentity) -> UID:
    return _uid_for(model.digest)


def long_string(text: str) -> str:
    """A backslash would split the value."""
    return text.replace("\\", "/").encode()[:_LONG_STRING].decode(errors="ignore")


def algorithm_version(model: ModelIdentity) -> str:
    return long_string(f"{model.version}+{model.digest[:12]}")


def _with_values(**values: Any) -> Dataset:
    item = Dataset()
    for keyword, value in values.items():
        setattr(item, keyword, value)
    return item


def instance_reference(instance: Dataset) -> Dataset:
    return _with_values(ReferencedSOPClassUID=instance.SOPClassUID, ReferencedSOPInstanceUID=instance.SOPInstanceUID)


def _hierarchical_reference(instance: Dataset) -> Dataset:
    reference = instance_reference(instance)
    series = _with_values(SeriesInstanceUID=instance.SeriesInstanceUID, ReferencedSOPSequence=[reference])
    return _with_values(StudyInstanceUID=instance.StudyInstanceUID, ReferencedSeriesSequence=[series])


@dataclass(frozen=True)
class Header:
    source: Dataset
    """The image under whose patient and study the results are filed."""
    digest: Digest
    predecessors: Sequence[Dataset] = ()

    def tracking(self, key: int | str) -> tuple[str, UID]:
        """The tracking ID and UID of a tooth or other segment, which the SEG and the SR share."""
        source = self.source
        name = f"Tooth {self.digest.wording.name(key)}" if isinstance(key, int) else codes.PRIVATE[key.upper()].meaning
        return name, _uid_for(source.PatientID, source.StudyInstanceUID, source.SOPInstanceUID, str(key))

    def arguments(self, kind: ObjectKind, noun: str) -> dict[str, Any]:
        """What every highdicom constructor takes."""
        now, digest = datetime.now(), self.digest
        research = ["research use only"] * digest.model.research_use_only
        side = [SIDE_ASSUMED] * digest.wording.side_assumed
        return {
            "series_instance_uid": generate_uid(None),
            "sop_instance_uid": generate_uid(None),
            "series_number": _FIRST_SERIES_NUMBER + ALL_KINDS.index(kind),
            "instance_number": 1,
            "series_description": ", ".join([f"Unverified AI {noun}", *research, *side]),
            "series_date": now.date(),
            "series_time": now.time(),
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": MANUFACTURER,
            "software_versions": __version__,
            "device_serial_number": digest.model.digest[:12],
            # The source's own character set spares an older PACS a name that it cannot match.
            "specific_character_set": self.source.get("SpecificCharacterSet") or None if digest.is_ascii else _UTF_8,
        }

    def finish(self, built: Dataset) -> Dataset:
        """A plain dataset, since highdicom's classes keep indexes that later changes would leave stale."""
        dataset = Dataset(built)
        dataset.file_meta, dataset.preamble = built.file_meta, built.preamble
        dataset.ContributingEquipmentSequence = [*built.get("ContributingEquipmentSequence", ()), self._algorithm()]
        self._name_predecessors(dataset)
        return dataset

    def _algorithm(self) -> Dataset:
        """As IHE AI Results asks, with a Device UID that follows the weights."""
        model = self.digest.model
        equipment = hd.ContributingEquipment(
            MANUFACTURER,
            codes.DCM.ProcessingEquipment,
            manufacturer_model_name=long_string(model.name),
            software_versions=[algorithm_version(model), __version__],
            contribution_description=self.digest.warning,
        )
        equipment.DeviceUID = device_uid(model)
        return equipment

    def _name_predecessors(self, dataset: Dataset) -> None:
        replaced = [earlier for earlier in self.predecessors if earlier.SOPClassUID == dataset.SOPClassUID]
        if not replaced:
            return
        if "Rows" not in dataset:
            dataset.PredecessorDocumentsSequence = [_hierarchical_reference(earlier) for earlier in replaced]
            return
        # Images have no such sequence, but each result is alone in its series.
        dataset.RelatedSeriesSequence = [
            _with_values(
                StudyInstanceUID=earlier.StudyInstanceUID,
                SeriesInstanceUID=earlier.SeriesInstanceUID,
                PurposeOfReferenceCodeSequence=[hd.sr.CodedConcept.from_code(codes.DCM.ReplacedReport)],
            )
            for earlier in replaced
        ]
        dataset.ImageComments = f"Replaces {', '.join(earlier.SOPInstanceUID for earlier in replaced)}"


def private_scheme() -> hd.coding_schemes.CodingSchemeIdentificationItem:
    return hd.coding_schemes.CodingSchemeIdentificationItem(
        codes.SCHEME, name="dicomnode dental concepts", responsible_organization="The dicomnode project"
    )
