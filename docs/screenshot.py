"""Draws a terminal's screen as a PNG, in the font DejaVu Sans Mono.

`python docs/screenshot.py` renews the README's picture, from the demo.
`tmux capture-pane -epN | python docs/screenshot.py OUT.png COLUMNS LINES` draws any screen.
"""

import os
import sys
import tempfile
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

_WIDTH, _HEIGHT, _SIZE, _MARGIN = 9, 18, 15, 8
_NAMED = {
    "brown": "#c4a000",
    "brightbrown": "#fce94f",
    "brightblack": "#666666",
    "green": "#4e9a06",
    "cyan": "#06989a",
}


def _colour(name: str, default: str) -> str:
    if name == "default":
        return default
    return _NAMED.get(name) or (
        f"#{name}" if set(name) <= set("0123456789abcdef") else name.removeprefix("bright")
    )


def draw(screen: pyte.Screen, path: Path) -> None:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", _SIZE) for weight in ("", "-Bold")]
    size = screen.columns * _WIDTH + 2 * _MARGIN, screen.lines * _HEIGHT + 2 * _MARGIN
    image = Image.new("RGB", size, _colour(screen.buffer[1][0].bg, "#000000"))
    canvas = ImageDraw.Draw(image)
    for inking in (False, True):
        for y in range(screen.lines):
            for x in range(screen.columns):
                cell, left, top = screen.buffer[y][x], _MARGIN + x * _WIDTH, _MARGIN + y * _HEIGHT
                ink, paper = (_colour(cell.fg, "#d0d0d0"), _colour(cell.bg, "#000000"))[
                    :: -1 if cell.reverse else 1
                ]
                if not inking:
                    canvas.rectangle((left, top, left + _WIDTH - 1, top + _HEIGHT - 1), paper)
                    continue
                canvas.text((left, top), cell.data, ink, fonts[cell.bold and cell.data.isascii()])
                if cell.underscore:
                    canvas.line((left, top + _HEIGHT - 2, left + _WIDTH, top + _HEIGHT - 2), ink)
    image.save(path, optimize=True)


def draw_demo(path: Path) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from besom.core.workspace.demo import build_demo
    from support.besom import COMMAND, Besom
    from support.terminal import Terminal

    with tempfile.TemporaryDirectory() as home:
        besom = Besom(build_demo(Path(home).resolve() / "demo").path)
        for job in ("retention", "staging", "workflow"):
            besom.run_all(job)
        besom.workspace.schedules.once()
        environment = besom.environment | {"COLORTERM": "truecolor", "HOME": os.path.realpath(home)}
        with Terminal([COMMAND], environment, 120, 32) as terminal:
            terminal.expect("Action required")
            terminal.read(1)
            draw(terminal.screen, path)


if __name__ == "__main__":
    if sys.argv[1:]:
        captured = pyte.Screen(int(sys.argv[2]), int(sys.argv[3]))
        pyte.Stream(captured).feed(sys.stdin.read().rstrip("\n").replace("\n", "\r\n"))
        draw(captured, Path(sys.argv[1]))
    else:
        draw_demo(Path(__file__).with_name("home.png"))
