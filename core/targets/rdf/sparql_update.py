"""This module writes the SPARQL request that replaces or extends a graph.

The request is standard SPARQL 1.1, in the forms that Virtuoso reads too. Virtuoso takes no empty
INSERT, no more than a few thousand triples in one operation, and no blank node in INSERT DATA.
"""

import re
import shutil
import tempfile
from collections.abc import Iterable
from itertools import islice
from typing import IO

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from ...model.schema import Entity
from .graphs import DEFAULT_GRAPH, graph_of

_TRIPLES_PER_OPERATION = 1000


def write_update(request: IO[bytes], entity: Entity, clear: bool, content: Iterable[Triple]) -> int:
    """Write the update that adds the triples, after a CLEAR if asked. Return their number."""
    if entity.name == DEFAULT_GRAPH:
        graph = b"DEFAULT"
        opening = b"{\n"
        closing = b"}"
    else:
        graph = f"GRAPH {graph_of(entity)}".encode()
        opening = b"{ " + graph + b" {\n"
        closing = b"} }"

    def begin_operation(text: bytes) -> None:
        if request.tell():
            request.write(b" ;\n")
        request.write(text)

    if clear:
        begin_operation(b"CLEAR SILENT " + graph)
    written = 0
    triples = iter(content)
    # A blank node's name holds within one operation, so all blank nodes go into the last one.
    with tempfile.TemporaryFile() as with_blank_nodes:
        while batch := list(islice(triples, _TRIPLES_PER_OPERATION)):
            written += len(batch)
            ground: list[Triple] = []
            others: list[Triple] = []
            for triple in batch:
                group = ground if _is_ground(triple) else others
                group.append(triple)
            if ground:
                begin_operation(b"INSERT DATA " + opening + _serialize_for_update(ground) + closing)
            with_blank_nodes.write(_serialize_for_update(others))
        if with_blank_nodes.tell():
            begin_operation(b"INSERT " + opening)
            with_blank_nodes.seek(0)
            shutil.copyfileobj(with_blank_nodes, request)
            request.write(closing + b" WHERE { }")
    if not request.tell():
        request.write(b"INSERT DATA { }")
    return written


def _is_ground(triple: Triple) -> bool:
    """Return whether a triple is made of IRIs and literals alone."""
    return isinstance(triple.subject, NamedNode) and isinstance(triple.object, NamedNode | Literal)


def _serialize_for_update(triples: list[Triple]) -> bytes:
    r"""Return the triples as N-Triples that every endpoint reads alike.

    Some endpoints replace `\u` and `\U` escapes before they parse, even where the backslash is
    itself escaped. So a `u` or `U` that follows an escaped backslash is written as an escape too.
    """

    def escape_letter(match: re.Match[bytes]) -> bytes:
        letter = match[1]
        return rb"\\\u00%x" % ord(letter) if letter else match[0]

    text = serialize(triples, format=RdfFormat.N_TRIPLES) or b""
    return re.sub(rb"\\\\([uU])|\\.", escape_letter, text)
