"""One row with a value of every kind, and a table that holds it on each engine."""

from datetime import date, datetime
from decimal import Decimal

TYPES = {
    "sqlite": "bigint, numeric, real, boolean, text, blob, date, datetime, datetime, text",
    "postgresql": "bigint, numeric(12,3), float8, boolean, text, bytea, date, timestamp, timestamptz, uuid",
    "mariadb": "bigint, decimal(12,3), double, boolean, text, blob, date, datetime(6), timestamp(6) NULL, uuid",
}
TEXT = "tab\t line\n cr\r \\ \\N \\x41 ' \" é 😀 \b\f\v %s"
ROW = (2**63 - 1, "1234.125", 0.1 + 0.2, True, TEXT, b"\0\xff\t\n\\'", "2020-02-29", "2020-02-29 23:59:59.000001", "2020-06-01 06:00:00", "550e8400-e29b-41d4-a716-446655440000")  # fmt: skip


def table(db):
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(TYPES[db.engine].split(", ")))
    return db.run(
        f"CREATE TABLE price (id int PRIMARY KEY, {columns})",
        postgresql="SET timezone = 'UTC'",
        mariadb="SET time_zone = '+00:00'",
    )


def plain(value):
    if isinstance(value, date):
        return str(value.replace(tzinfo=None) if isinstance(value, datetime) else value)
    return (
        str(value)
        if isinstance(value, Decimal) or type(value).__name__ == "UUID" or value == 1234.125
        else value
    )
