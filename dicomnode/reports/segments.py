"""The order of a SEG's segments: the teeth, then the rugae or the level lines."""

from dicomnode.findings import Findings, PanoramicFindings


def segment_numbers(findings: Findings) -> dict[int | str, int]:
    """From an FDI number, "rugae", "bone" or "cej" to its segment's number."""
    keys: list[int | str] = [tooth.fdi for tooth in findings.teeth]
    if isinstance(findings, PanoramicFindings):
        keys += sorted({line.level for line in findings.lines})
    elif findings.rugae is not None:
        keys.append("rugae")
    return {key: number for number, key in enumerate(keys, 1)}
