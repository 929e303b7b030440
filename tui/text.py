"""These helpers are the one way that data reaches the screen.

They build `Content`, so that data is never read as markup, and they make control characters
visible.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from textual.content import Content

from ..core.model.wording import visible

Cell: TypeAlias = str | Content

_TONE_STYLES = {
    "good": "$success",
    "bad": "$error",
    "danger": "bold $error",
    "alert": "$warning",
    "busy": "$accent",
    "accent": "$accent",
    "key": "bold $accent",
    "quiet": "$muted",
    "faint": "$line",
    "strong": "bold",
}
_DIFF_TONES = {"+": "good", "-": "bad"}


def text(value: Cell, tone: str = "", *, lines: bool = False) -> Content:
    """Return the value as content, in the theme's style for the tone.

    A string keeps its line breaks only with `lines`. Styles that the value already has win over
    the tone.
    """
    content = value if isinstance(value, Content) else Content(visible(value, lines=lines))
    return content.stylize_before(_TONE_STYLES[tone]) if tone else content


def line(*parts: Cell) -> Content:
    """Join the parts side by side."""
    return Content("").join(map(text, parts))


def block(parts: Iterable[Cell]) -> Content:
    """Join the parts one below the other."""
    return Content("\n").join(text(part, lines=True) for part in parts)


def fit_to_width(value: Cell, width: int, align_right: bool = False) -> Content:
    """Pad the value to exactly `width` columns, or cut it short with an ellipsis."""
    content = text(value).truncate(width, ellipsis=True) if width > 0 else Content("")
    padding = max(0, width - content.cell_length)
    return content.pad_left(padding) if align_right else content.pad_right(padding)


def wrap_lines(value: Cell, width: int) -> list[Content]:
    """Split the value into lines that are at most `width` columns wide."""
    lines: list[Content] = []
    for paragraph in text(value, lines=True).split(allow_blank=True):
        if paragraph.cell_length > width:
            lines.extend(paragraph.wrap(max(1, width)))
        else:
            lines.append(paragraph)
    return lines


def hanging(prefix: Cell, body: Cell, width: int) -> Content:
    """Wrap the body beside the prefix, with a hanging indent."""
    head = text(prefix)
    indent = " " * head.cell_length
    body_lines = wrap_lines(body, width - head.cell_length)
    return block(line(indent if index else head, part) for index, part in enumerate(body_lines))


def pairs(items: Sequence[tuple[str, Cell]], width: int) -> Content:
    """Lay out labels and their values in two columns."""
    label_width = max((len(label) for label, _ in items), default=0) + 2
    return block(
        hanging(text(label.ljust(label_width), "quiet"), value, width) for label, value in items
    )


def heading(title: str, tone: str = "strong") -> Content:
    """Return the title with a blank line above it."""
    return block(["", text(title, tone)])


def diff(lines: Sequence[str], width: int) -> Content:
    """Colour and wrap the lines of a diff, each of which starts with +, - or a space."""
    parts: list[Content] = []
    for diff_line in lines:
        sign = diff_line[:1]
        tone = _DIFF_TONES.get(sign, "quiet")
        parts.append(hanging(text(f"{sign} ", tone), text(diff_line[1:], tone), width))
    return block(parts)


def shrink_columns(
    widths: Sequence[int], flexible: Sequence[int], room: int, min_width: int = 6
) -> list[int]:
    """Return column widths that fit the room, as far as `min_width` allows.

    `flexible` holds the indexes of the columns that may shrink. The widest one shrinks first.
    """
    new_widths = [min(width, max(room, min_width)) for width in widths]
    while flexible and sum(new_widths) > room:
        widest = max(flexible, key=lambda index: new_widths[index])
        if new_widths[widest] <= min_width:
            break
        new_widths[widest] -= 1
    return new_widths
