"""This package holds the app's stylesheet and the themes that colour it, one TOML file each."""

import tomllib
from pathlib import Path

from textual.theme import Theme

_FOLDER = Path(__file__).parent
STYLESHEET = _FOLDER / "besom.tcss"
DEFAULT_THEME = "dark"


def load_themes() -> list[Theme]:
    """Read every theme, in the order of their names. A theme is named after its file."""
    return [
        Theme(name=path.stem, **tomllib.loads(path.read_text("utf-8")))
        for path in sorted(_FOLDER.glob("*.toml"))
    ]
