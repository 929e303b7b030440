"""This script draws a terminal's screen as a PNG, in the font DejaVu Sans Mono.

`python docs/screenshot.py` renews the README's picture, from the demo.
`tmux capture-pane -epN | python docs/screenshot.py OUT.png COLUMNS LINES` draws any screen.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont
from pyte.screens import Char

# These sizes are in pixels.
_CELL_WIDTH = 9
_CELL_HEIGHT = 18
_FONT_SIZE = 15
_MARGIN = 8

_DEFAULT_FOREGROUND = "#d0d0d0"
_DEFAULT_BACKGROUND = "#000000"
_NAMED_COLOURS = {
    "brown": "#c4a000",
    "brightbrown": "#fce94f",
    "brightblack": "#666666",
    "green": "#4e9a06",
    "cyan": "#06989a",
}


def _colour(name: str, default: str) -> str:
    """Turn pyte's name or hexadecimal code for a colour into one that Pillow knows."""
    if name == "default":
        return default
    if name in _NAMED_COLOURS:
        return _NAMED_COLOURS[name]
    if set(name) <= set("0123456789abcdef"):
        return f"#{name}"
    return name.removeprefix("bright")


def _cell_colours(cell: Char) -> tuple[str, str]:
    """Return the foreground and the background in which a cell appears."""
    foreground = _colour(cell.fg, _DEFAULT_FOREGROUND)
    background = _colour(cell.bg, _DEFAULT_BACKGROUND)
    if cell.reverse:
        return background, foreground
    return foreground, background


def _cells(screen: pyte.Screen) -> Iterator[tuple[Char, tuple[int, int]]]:
    """Yield each cell with the position of its top left corner in the picture."""
    for line in range(screen.lines):
        for column in range(screen.columns):
            corner = (_MARGIN + column * _CELL_WIDTH, _MARGIN + line * _CELL_HEIGHT)
            yield screen.buffer[line][column], corner


def draw(screen: pyte.Screen, path: Path) -> None:
    """Save a picture of the screen as a PNG file."""
    regular_font = ImageFont.truetype("DejaVuSansMono.ttf", _FONT_SIZE)
    bold_font = ImageFont.truetype("DejaVuSansMono-Bold.ttf", _FONT_SIZE)
    width = screen.columns * _CELL_WIDTH + 2 * _MARGIN
    height = screen.lines * _CELL_HEIGHT + 2 * _MARGIN
    image = Image.new("RGB", (width, height), _colour(screen.buffer[1][0].bg, _DEFAULT_BACKGROUND))
    canvas = ImageDraw.Draw(image)
    # All backgrounds come first, so that none covers a character that reaches out of its cell.
    for cell, (left, top) in _cells(screen):
        _, background = _cell_colours(cell)
        canvas.rectangle((left, top, left + _CELL_WIDTH - 1, top + _CELL_HEIGHT - 1), background)
    for cell, (left, top) in _cells(screen):
        foreground, _ = _cell_colours(cell)
        font = bold_font if cell.bold and cell.data.isascii() else regular_font
        canvas.text((left, top), cell.data, foreground, font)
        if cell.underscore:
            baseline = top + _CELL_HEIGHT - 2
            canvas.line((left, baseline, left + _CELL_WIDTH, baseline), foreground)
    image.save(path, optimize=True)


def draw_demo(path: Path) -> None:
    """Build the demo, give it some runs, and save a picture of the app's Home screen."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from besom.core.workspace.demo import build_demo
    from support.besom import COMMAND, Besom
    from support.terminal import Terminal

    with tempfile.TemporaryDirectory() as home:
        besom = Besom(build_demo(Path(home).resolve() / "demo").path)
        for job in ("retention", "staging", "workflow"):
            besom.run_all(job)
        besom.workspace.schedules.start_due()
        environment = besom.environment | {"COLORTERM": "truecolor", "HOME": os.path.realpath(home)}
        with Terminal([COMMAND], environment, 120, 32) as terminal:
            terminal.expect("Action required")
            terminal.read(1)
            draw(terminal.screen, path)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        captured = pyte.Screen(int(sys.argv[2]), int(sys.argv[3]))
        pyte.Stream(captured).feed(sys.stdin.read().rstrip("\n").replace("\n", "\r\n"))
        draw(captured, Path(sys.argv[1]))
    else:
        draw_demo(Path(__file__).with_name("home.png"))
