"""What the parts of a `Database` have in common."""

from abc import ABC

from .connection import Connection
from .dialect import Dialect


class Part(ABC):  # noqa: B024
    """One job of a database. A part runs statements and writes names, but never sees the whole."""

    def __init__(self, connection: Connection, dialect: Dialect) -> None:
        self.connection = connection
        self.dialect = dialect
        self.catalog = dialect.catalog
