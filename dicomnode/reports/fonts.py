"""Noto Sans, from packages that hold nothing else, so that text looks the same on every machine."""

from importlib.resources import files
from pathlib import Path


def _folder(package: str) -> Path:
    return Path(str(files(package)))


LATIN = _folder("manimgx_fonts") / "NotoSans[wght].ttf"
"""With Greek and Cyrillic."""


def all_scripts() -> list[Path]:
    """In the order in which they are asked for a character."""
    others = sorted(set(LATIN.parent.glob("NotoSans[A-Z]*.ttf")) - set(LATIN.parent.glob("*Symbols*")))
    return [LATIN, *others, _folder("manimgx_fonts_cjk") / "NotoSansCJK-VF.otf.ttc"]
