"""The JSON requests that a route sends to an HTTP destination. docs/http.md has the protocol."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence

from ...model.schema import NUMBERS, TIMES, Kind
from ...targets.http import ATTEMPTS, Endpoint

PROTOCOL_VERSION = 1
MOST_BYTES = 1_000_000
"""A request takes no further row once its rows are longer than this."""

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_DATE_AND_TIME = re.compile(r"[-0-9]{10} [-+:.0-9Z]+")


def _as_json(text: str | None, kind: Kind) -> str:
    """Write a value as JSON. A number is copied as text, so that it keeps all its digits."""
    if text is None:
        return "null"
    if kind == "boolean" and text in ("0", "1"):
        return "true" if text == "1" else "false"
    if kind in NUMBERS and _JSON_NUMBER.fullmatch(text):
        return text
    if kind in TIMES and _DATE_AND_TIME.fullmatch(text):
        text = text.replace(" ", "T")
        if kind == "instant":
            text += "Z"
    if kind == "binary":
        text = text.removeprefix("\\x")
    return json.dumps(text)


def objects_by_request(
    rows: Iterable[Sequence[str | None]], names: Sequence[str], kinds: Sequence[Kind]
) -> Iterator[list[str]]:
    """Write each row as a JSON object, and yield as many at a time as fit one request."""
    labels = [json.dumps(name) for name in names]
    objects: list[str] = []
    size = 0
    for row in rows:
        fields = zip(labels, row, kinds, strict=True)
        members = ", ".join(f"{label}: {_as_json(value, kind)}" for label, value, kind in fields)
        objects.append("{" + members + "}")
        size += len(objects[-1])
        if size > MOST_BYTES:
            yield objects
            objects = []
            size = 0
    if objects:
        yield objects


def post_batch(
    endpoint: Endpoint,
    entity: str,
    key: Sequence[str],
    on_missing: str,
    upserts: Sequence[str] = (),
    deletions: Sequence[str] = (),
    attempts: int = ATTEMPTS,
) -> None:
    """Send one request. `upserts` and `deletions` are JSON objects that are written already."""
    head = json.dumps(
        {"version": PROTOCOL_VERSION, "entity": entity, "key": list(key), "on_missing": on_missing}
    )
    lists = f'"upserts": [{", ".join(upserts)}], "deletions": [{", ".join(deletions)}]'
    body = f"{head[:-1]}, {lists}}}"
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    endpoint.send(body.encode(), headers, attempts)
