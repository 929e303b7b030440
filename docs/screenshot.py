"""Draws a terminal's screen as a PNG: `tmux capture-pane -epN | python docs/screenshot.py OUT.png COLUMNS LINES`."""

import sys
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

_WIDTH, _HEIGHT, _SIZE, _MARGIN = 9, 18, 15, 8
_NAMED = {"brown": "#c4a000", "brightbrown": "#fce94f", "brightblack": "#666666", "green": "#4e9a06", "cyan": "#06989a"}


def _colour(name: str, default: str) -> str:
    if name == "default":
        return default
    return _NAMED.get(name) or (f"#{name}" if set(name) <= set("0123456789abcdef") else name.removeprefix("bright"))


def draw(screen: pyte.Screen, path: Path) -> None:
    fonts = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", _SIZE) for weight in ("", "-Bold")]
    size = screen.columns * _WIDTH + 2 * _MARGIN, screen.lines * _HEIGHT + 2 * _MARGIN
    image = Image.new("RGB", size, _colour(screen.buffer[1][0].bg, "#000000"))
    canvas = ImageDraw.Draw(image)
    for inking in (False, True):
        for y in range(screen.lines):
            for x in range(screen.columns):
                cell, left, top = screen.buffer[y][x], _MARGIN + x * _WIDTH, _MARGIN + y * _HEIGHT
                ink, paper = (_colour(cell.fg, "#d0d0d0"), _colour(cell.bg, "#000000"))[:: -1 if cell.reverse else 1]
                if not inking:
                    canvas.rectangle((left, top, left + _WIDTH - 1, top + _HEIGHT - 1), paper)
                    continue
                canvas.text((left, top), cell.data, ink, fonts[cell.bold and cell.data.isascii()])
                if cell.underscore:
                    canvas.line((left, top + _HEIGHT - 2, left + _WIDTH, top + _HEIGHT - 2), ink)
    image.save(path, optimize=True)


if __name__ == "__main__":
    captured = pyte.Screen(int(sys.argv[2]), int(sys.argv[3]))
    pyte.Stream(captured).feed(sys.stdin.read().rstrip("\n").replace("\n", "\r\n"))
    draw(captured, Path(sys.argv[1]))
