"""The one way that data reaches the screen: as `Content`, never as markup, with control characters made visible."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from textual.content import Content

from ..core.model.wording import visible

Cell: TypeAlias = str | Content

_TONES = {
    "good": "$success",
    "bad": "$error",
    "alert": "$warning",
    "busy": "$accent",
    "accent": "$accent",
    "key": "bold $accent",
    "quiet": "$muted",
    "faint": "$line",
    "strong": "bold",
}


def text(value: Cell, tone: str = "", *, lines: bool = False) -> Content:
    content = value if isinstance(value, Content) else Content(visible(value, lines=lines))
    return content.stylize_before(_TONES[tone]) if tone else content


def line(*parts: Cell) -> Content:
    return Content("").join(map(text, parts))


def block(parts: Iterable[Cell]) -> Content:
    """One below the other."""
    return Content("\n").join(text(part, lines=True) for part in parts)


def fit_to_width(value: Cell, width: int, right: bool = False) -> Content:
    content = text(value).truncate(width, ellipsis=True) if width > 0 else Content("")
    missing = max(0, width - content.cell_length)
    return content.pad_left(missing) if right else content.pad_right(missing)


def wrap_lines(value: Cell, width: int) -> list[Content]:
    paragraphs = text(value, lines=True).split(allow_blank=True)
    return [
        part
        for p in paragraphs
        for part in (p.wrap(max(1, width)) if p.cell_length > width else [p])
    ]


def hanging(first: Cell, rest: Cell, width: int) -> Content:
    """`rest` wraps beside `first`."""
    head = text(first)
    parts = wrap_lines(rest, width - head.cell_length)
    return block(
        line(" " * head.cell_length if index else head, part) for index, part in enumerate(parts)
    )


def pairs(items: Sequence[tuple[str, Cell]], width: int) -> Content:
    label_width = max((len(label) for label, _ in items), default=0) + 2
    return block(
        hanging(text(label.ljust(label_width), "quiet"), value, width) for label, value in items
    )


def heading(title: str, tone: str = "strong") -> Content:
    return block(["", text(title, tone)])


def diff(lines: Sequence[str], width: int) -> Content:
    tones = {"+": "good", "-": "bad"}
    return block(
        hanging(
            text(f"{each[:1]} ", tone := tones.get(each[:1], "quiet")), text(each[1:], tone), width
        )
        for each in lines
    )


def shrink_columns(
    widths: Sequence[int], flexible: Iterable[int], room: int, least: int = 6
) -> list[int]:
    """Column widths that fit `room`, taken from the widest flexible column first."""
    result, flexible = [min(width, max(room, least)) for width in widths], list(flexible)
    while flexible and sum(result) > room:
        widest = max(flexible, key=result.__getitem__)
        if result[widest] <= least:
            break
        result[widest] -= 1
    return result
