"""The rows that a route's destination has numbered itself.

When a route inserts ids, the table's own numbering moves on past them, which is where the source's
next ids will be. The two sides can then give one id to different rows, and the route must not take
the destination's row for an outdated copy.
"""

from ...model.errors import Refused
from ...targets.base.sql import Sql, all_of, any_of, number, unless
from .destination import Destination
from .ledger import FIRST_IDS


def remember_first_ids(destination: Destination) -> None:
    """Record the range of the table's ids, after the route's first insert into a numbered key."""
    staging, database = destination.staging, destination.database
    key_column, *other_key_columns = staging.key
    if other_key_columns or not staging.live.column(key_column).numbered:
        return
    if destination.ledger.files(FIRST_IDS):
        return
    key = database.dialect.quote(key_column)
    table = database.dialect.source(staging.entity)
    ((lowest, highest),) = database.rows(
        f"SELECT (SELECT min({key}) FROM {table}), (SELECT max({key}) FROM {table})"
    )
    if lowest is not None and not isinstance(lowest, str):
        destination.ledger.add((), FIRST_IDS, ids=[int(lowest), int(highest)])


def check_no_local_row_is_overwritten(destination: Destination, first_overwrites: Sql) -> None:
    """Raise if a staged row meets `first_overwrites` with an id that the table gave out since.

    Such an id lies outside the recorded range, and no route has sent it.
    """
    first_ids = destination.ledger.first_ids()
    if first_ids is None:
        return
    staging, database = destination.staging, destination.database
    (key,) = staging.values(staging.key).values()
    is_later = f"{key} NOT BETWEEN {number(first_ids[0])} AND {number(first_ids[1])}"
    is_suspect = all_of([is_later, first_overwrites])
    if not database.exists(staging.table, is_suspect):
        return
    suspects = staging.subset(is_suspect)
    sent_by_others = any_of(
        destination.sent_by_other_route(suspects, other_key, other_keys)
        for other_key, other_keys in destination.ledger.keys_of_other_routes()
    )
    if database.exists(suspects.table, unless(sent_by_others)):
        raise Refused(
            f"{suspects.describe_row(unless(sent_by_others))} was made in the destination, and the"
            " source now has a different row with that key. Give the destination's row another id,"
            " or delete it. If the two are the same row, give it the source's values. Let the table"
            " number its own rows in a range or a series that the source does not use."
        )
