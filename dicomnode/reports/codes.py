"""Every coded concept in the results. Standard codes come from pydicom's tables, by name."""

from functools import cache

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dicomnode import fdi

DCM, SCT, UCUM = codes.DCM, codes.SCT, codes.UCUM
# Row 12 of TID 1500, which pydicom's tables lack.
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
# CID 100 has nothing dental, and validators reject what is outside it.
PROCEDURE: Code = codes.cid100.ImagingProcedure
STAGE: Code = SCT.Stage._replace(meaning="Stage")  # Without the "(attribute)" that pydicom keeps.
TOOTH_STAGES: tuple[Code, ...] = (SCT.Stage0, SCT.Stage1, SCT.Stage2, SCT.Stage3)

SCHEME = "99DICOMNODE"
_PRIVATE_MEANINGS = {
    # Anatomy
    "CEJ": "Cementoenamel junction",
    "BONE": "Alveolar bone level",
    "APEX": "Root apex",
    "RUGAE": "Palatal rugae",
    # A tooth
    "KIND": "Kind of tooth",
    "NATURAL": "Natural tooth",
    "CROWNED": "Crowned tooth",
    "ROOT": "Root remnant",
    "UNERUPTED": "Unerupted tooth",
    "CREST": "Crest percentage",
    "CREST-MESIAL": "Mesial crest percentage",
    "CREST-DISTAL": "Distal crest percentage",
    "CREST-AXIS": "Crest percentage on the long axis",
    "LOSS": "Bone loss",
    "LOSS-MESIAL": "Mesial bone loss",
    "LOSS-DISTAL": "Distal bone loss",
    "ANGULAR-MESIAL": "Mesial angular defect",
    "ANGULAR-DISTAL": "Distal angular defect",
    "ERROR": "Expected error",
    "PERI-IMPLANT": "Peri-implant bone level",
    "NOT-MEASURABLE": "Not measurable",
    # A patient
    "PATIENT-STAGE": "Radiographic stage of periodontitis",
    "STAGE-3-4": "Stage III/IV",
    "EXTENT": "Extent of periodontitis",
    "LOCALISED": "Localised",
    "MOLAR-INCISOR": "Molar-incisor pattern",
    "GRADE": "Radiographic grade of periodontitis",
    "GRADE-A": "Grade A",
    "GRADE-B": "Grade B",
    "GRADE-C": "Grade C",
    "WORST": "Worst tooth",
    "MISSING": "Missing tooth",
    "MIXED": "Mixed dentition",
    "RULE": "Staging rule",
    "RULE-BONE-LOSS": "Bone loss beyond the healthy 2 mm",
    "RULE-PAPER": "Crest percentage staged directly",
    "SIDE-ASSUMED": "Side assumed",
    # Comparisons
    "CHANGE": "Change in crest percentage",
    "CHANGE-PER-YEAR": "Change in crest percentage per year",
    "CREST-BEFORE": "Earlier crest percentage",
    "CREST-AFTER": "Later crest percentage",
    "SITE": "Site that changed most",
    "MESIAL": "Mesial",
    "CHANGED": "Change beyond repeatability",
    "LOST": "Tooth no longer found",
    "SHIFT": "Shift as a share of the reference width",
    "SHIFT-MM": "Shift, approximate",
    "SHIFT-PATH": "Path of the tooth's centre",
    "ROTATION": "Clockwise rotation",
    "MOVED": "Movement above the noise floor",
}
PRIVATE = {value: Code(value, SCHEME, meaning) for value, meaning in _PRIVATE_MEANINGS.items()}
PERCENT_PER_YEAR = Code(f"{UCUM.Percent.value}/{UCUM.Year.value}", "UCUM", "percent per year")

_PERMANENT_PLACES = (
    "central incisor",
    "lateral incisor",
    "canine",
    "first premolar",
    "second premolar",
    "first molar",
    "second molar",
    "third molar",
)
_PRIMARY_PLACES = ("central incisor", "lateral incisor", "canine", "first molar", "second molar")


@cache
def tooth_code(number: int) -> Code:
    """From CID 4018 or CID 4019."""
    group, places = (codes.cid4019, _PRIMARY_PLACES) if fdi.is_primary(number) else (codes.cid4018, _PERMANENT_PLACES)
    jaw = "maxillary" if fdi.is_upper(number) else "mandibular"
    side = "right" if fdi.is_right(number) else "left"
    # The standard calls tooth 32 a "lateral tooth".
    wanted = f"{jaw} {side} {places[number % 10 - 1].removesuffix(' incisor')}"
    concepts: list[Code] = list(group.concepts.values())
    (found,) = (code for code in concepts if wanted in code.meaning.lower())
    return found
