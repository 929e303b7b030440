"""The query of a web URL, which is all that follows its `?`.

Any value in it may be a key or a signature, so Besom treats them all like passwords: `?key=abc` is
shown as `?key=***`. The query is handled as text throughout, so that it is sent as it was written.
"""

from collections import defaultdict
from urllib.parse import unquote, unquote_plus

HIDDEN = "***"


def _hide(item: str) -> str:
    """Hide the value of one item. An item without a value may be a bare key, so all of it goes."""
    name, _, value = item.partition("=")
    if value.strip("="):
        return f"{name}={HIDDEN}"
    return HIDDEN if item else ""


def _is_hidden(item: str) -> bool:
    return bool(item) and item == _hide(item)


def hide_values(query: str) -> str:
    """Return the query with `***` for each value."""
    return "&".join(map(_hide, query.split("&")))


def has_hidden_values(query: str) -> bool:
    """Return whether the query holds a `***`, and so cannot be sent."""
    return any(map(_is_hidden, query.split("&")))


def restore_values(query: str, stored: str) -> str:
    """Replace each `***` by the value that it stands for in the stored query.

    Items are matched by name. Those that share a name are matched in order, but only if both
    queries have equally many. A `***` that matches nothing stays.
    """
    items = query.split("&")
    stored_items = stored.split("&")
    stored_positions = _positions_by_name(stored_items)
    for name, positions in _positions_by_name(items).items():
        if len(positions) != len(stored_positions[name]):
            continue
        for position, stored_position in zip(positions, stored_positions[name], strict=True):
            if _is_hidden(items[position]):
                items[position] = stored_items[stored_position]
    return "&".join(items)


def _positions_by_name(items: list[str]) -> defaultdict[str, list[int]]:
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        positions[_hide(item)].append(position)
    return positions


def spellings_of_values(query: str) -> set[str]:
    """Return each text by which a server that quotes the request could give a value away."""
    texts: set[str] = set()
    for item in query.split("&"):
        for text in (item, item.partition("=")[2]):
            texts |= {text, unquote(text), unquote_plus(text)}
    return texts
