"""What an engine can and cannot do, for the code that has to choose a way accordingly."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """The traits of one engine. None has a default, so that a new engine has to state them all."""

    copies_from_snapshot: bool
    """False where INSERT … SELECT locks and reads the latest rows, even in a snapshot."""
    checks_links_row_by_row: bool
    """Whether links are checked after each row, and not after each statement."""
    hides_what_is_not_granted: bool
    """Whether the catalog leaves out the columns and links that the account has no right on."""
    has_truncate: bool
    """Whether the engine has a TRUNCATE statement."""
    truncates_referrers: bool
    """Whether empty tables whose links forbid a truncation can be truncated along."""
    always_checks_links: bool
    """False where other programs may write rows without having their links checked."""
    one_writer: bool
    """Whether a transaction that writes keeps all other writers out."""
    locks_whole_tables: bool
    """Whether a transaction's `exclusive` tables are locked whole, with no lock on each row."""
    returns_deleted_rows: bool
    """Whether `Transfer.delete_and_read` can delete rows and read them in one pass."""
    streams_into_tables: bool
    """Whether `Transfer.write` suits the target's own tables, and takes a conversion's lines."""
    hashes_key_sets: bool
    """Whether a small set of keys is as quick without an index."""
    transactional_ddl: bool
    """Whether a table can be created inside a transaction."""
    reads_own_rows_as_any_type: bool
    """Whether a column whose type had to be replaced still takes the engine's own fields."""
