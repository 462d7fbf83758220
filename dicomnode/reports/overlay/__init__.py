"""The overlay: a figure of the image with its marks, framed by the warning and the summary."""

from dicomnode.findings import Comparison, Findings, PanoramicComparison, PanoramicFindings
from dicomnode.picture import Picture
from dicomnode.reports.overlay import occlusal, panoramic
from dicomnode.reports.overlay.canvas import Canvas
from dicomnode.reports.overlay.framing import frame
from dicomnode.reports.wording import Wording

__all__ = ["Canvas", "draw_comparison", "draw_findings", "frame"]


def draw_findings(findings: Findings, picture: Picture, wording: Wording) -> Canvas:
    if isinstance(findings, PanoramicFindings):
        return panoramic.draw_levels(findings, picture, wording)
    return occlusal.draw_outlines(findings, picture, wording)


def draw_comparison(comparison: Comparison, before: Picture, after: Picture, wording: Wording) -> Canvas:
    if isinstance(comparison, PanoramicComparison):
        return panoramic.draw_change(comparison, before, after, wording)
    return occlusal.draw_movement(comparison, before, after, wording)
