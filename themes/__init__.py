"""The themes, one TOML file each, and the stylesheet that they colour."""

import tomllib
from pathlib import Path

from textual.theme import Theme

_FOLDER = Path(__file__).parent
STYLESHEET = _FOLDER / "besom.tcss"
DEFAULT = "dark"


def load_themes() -> list[Theme]:
    return [
        Theme(name=path.stem, **tomllib.loads(path.read_text("utf-8")))
        for path in sorted(_FOLDER.glob("*.toml"))
    ]
