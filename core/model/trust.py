"""What a target remembers of the database that it reached, and how that can change."""

from datetime import datetime

from .base import Model


class ReachedDatabase(Model):
    """The database that answered at a target's URL. The field names are stored."""

    server: str
    """The server's lasting identity, in words that people can read. A file has none."""
    database: str
    """The database's name, or the real path of its file."""
    version: str
    instance: str
    """The database's `Database.instance` when it was last reached."""
    since: datetime
    """When the target first reached it."""

    def is_same_as(self, other: "ReachedDatabase") -> bool:
        """Tell whether both have the same name on the same server, and so need only one trust."""
        return (self.server, self.database) == (other.server, other.database)

    def __str__(self) -> str:
        if self.server:
            return f"database {self.database} on the server with {self.server}"
        return f"the file {self.database}"


class TrustRequest(Model):
    """Where a target leads now, beside where it led before, for a person to accept."""

    target: str
    url: str
    production: bool
    before: ReachedDatabase | None
    """It is None if the target has not been used since it got this URL."""
    now: ReachedDatabase

    @property
    def has_changed(self) -> bool:
        """Whether the target leads to another database than the one that it remembers."""
        return self.before is not None and not self.before.is_same_as(self.now)
