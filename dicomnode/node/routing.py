"""Whether an image is analysed, and where its results go."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

from pydicom import Dataset

from dicomnode.config import Route, Settings
from dicomnode.imaging.triage import skip_reason
from dicomnode.node.header import texts


@dataclass(frozen=True)
class Decision:
    route: str | None = None
    destinations: tuple[str, ...] = ()
    skip: str | None = None
    """Why the image is not analysed."""


def decide(settings: Settings, sender: str, header: Dataset) -> Decision:
    if reason := skip_reason(header):
        return Decision(skip=reason)
    if not settings.routes:
        return Decision(destinations=(sender,))
    for route in settings.routes:
        if _meets(route, sender, header):
            if not route.analyse:
                return Decision(route.name, skip=f'The route "{route.name}" leaves it out.')
            return Decision(route.name, tuple(dict.fromkeys(route.send_to or (sender,))))
    return Decision(skip="It meets no route.")


def _meets(route: Route, sender: str, header: Dataset) -> bool:
    return (not route.senders or sender in route.senders) and all(
        any(_matches(pattern, value) for pattern in patterns for value in texts(header, keyword))
        for keyword, patterns in route.tags.items()
    )


def _matches(pattern: str, value: str) -> bool:
    """The wildcards of a DICOM query, * and ?, in either case."""
    return fnmatchcase(value.casefold(), pattern.casefold().replace("[", "[[]"))
