"""A checksum of rows that does not depend on their order. Undo archives store it."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import mul
from typing import Self
from zlib import crc32


@dataclass
class RowChecksum:
    """The number of rows, and the sum of the squares of their CRC-32s.

    It detects accidents and is no defence against a forger. Without the squaring, two rows that
    swap a value would too often leave the sum as it was.
    """

    rows: int = 0
    total: int = 0

    @classmethod
    def of(cls, content: Iterable[bytes]) -> Self:
        checksum = cls()
        for chunk in content:
            checksum.add(chunk)
        return checksum

    def add(self, chunk: bytes) -> None:
        """Add a chunk of whole lines."""
        lines = chunk.split(b"\n")
        lines.pop()
        crcs = list(map(crc32, lines))
        self.rows += len(crcs)
        self.total += sum(map(mul, crcs, crcs))
