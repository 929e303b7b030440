"""Read the server's settings that change what Besom has to do."""

from dataclasses import dataclass
from typing import Self

from ..base.connection import Connection
from ..base.sql import bound

_NAMES = (
    "binlog_format",
    "log_bin",
    "lower_case_table_names",
    "partial_revokes",
    "show_gipk_in_create_table_and_information_schema",
    "sql_log_bin",
    "super_read_only",
)


@dataclass(frozen=True)
class Variables:
    """Some settings of the session, as they were when it began."""

    ignores_case: bool
    """Whether names of databases and tables that differ only in letter case are the same."""
    partial_revokes: bool
    """Whether a global right can be revoked for one database. Grants then have no wildcards."""
    hides_generated_keys: bool
    """Whether the catalog leaves out the primary keys that MySQL has added by itself."""
    logs_statements: bool
    """Whether changes go to a binary log that can hold only statements."""
    read_only_for_all: bool
    """Whether not even an administrator may write."""

    @classmethod
    def read(cls, connection: Connection) -> Self:
        """Use SHOW VARIABLES, which passes over a variable that this server does not have."""
        names = ", ".join(map(bound, _NAMES))
        values = dict(connection.rows(f"SHOW SESSION VARIABLES WHERE Variable_name IN ({names})"))
        is_logged = values.get("log_bin") == "ON" and values.get("sql_log_bin") == "ON"
        shows_generated_keys = values.get("show_gipk_in_create_table_and_information_schema")
        return cls(
            ignores_case=values["lower_case_table_names"] != "0",
            partial_revokes=values.get("partial_revokes") == "ON",
            hides_generated_keys=shows_generated_keys == "OFF",
            logs_statements=is_logged and values.get("binlog_format") == "STATEMENT",
            read_only_for_all=values.get("super_read_only") == "ON",
        )

    def fold(self, name: str) -> str:
        """Return the name of a database or a table in the form in which the server compares it."""
        return name.lower() if self.ignores_case else name
