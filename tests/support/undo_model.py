"""A naive model of purges and undos, written from docs/undo.md. It uses none of Besom's code.

A row is a `Row`, and a database is a multiset of them. Every table has the same columns.
A family is a list of losses, of which the first is the row that a purge selected.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

KEYED = ("parent", "child", "note")
KEYLESS = ("tag", "event")
TABLES = KEYED + KEYLESS
DEPENDANTS = ("child", "tag")
"""These rows go with their parent. A note is unlinked from it, and an event has none."""

_NEVER_EDITED = "made int DEFAULT 1, origin int DEFAULT 1"
"""With half of its values unchanged, a row is never taken for a stranger by its fingerprints."""

SCHEMA = f"""
CREATE TABLE parent (id int PRIMARY KEY, parent_id int, value int, {_NEVER_EDITED});
CREATE TABLE child (id int PRIMARY KEY, parent_id int NOT NULL, value int, {_NEVER_EDITED},
    FOREIGN KEY (parent_id) REFERENCES parent (id));
CREATE TABLE tag (id int, parent_id int NOT NULL, value int, {_NEVER_EDITED},
    FOREIGN KEY (parent_id) REFERENCES parent (id));
CREATE TABLE note (id int PRIMARY KEY, parent_id int, value int, {_NEVER_EDITED},
    FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE SET NULL);
CREATE TABLE event (id int, parent_id int, value int, {_NEVER_EDITED});
CREATE INDEX child_parent ON child (parent_id);
CREATE INDEX tag_parent ON tag (parent_id);
CREATE INDEX note_parent ON note (parent_id);
"""


class Row(NamedTuple):
    table: str
    id: int
    parent_id: int | None
    value: int


@dataclass(eq=False)
class Loss:
    """A row that a purge deleted, or a link that it cut. Each loss is a thing of its own."""

    row: Row
    is_link: bool = False


@dataclass
class Outlook:
    """What an undo does with each loss of one family. A link that it leaves alone is in no list."""

    write: list[Loss] = field(default_factory=list)
    found: list[Loss] = field(default_factory=list)
    """Somebody else has put these there."""
    recorded: list[Loss] = field(default_factory=list)
    """An earlier undo has written or found these."""
    skipped: list[Loss] = field(default_factory=list)


def purge_counts(families):
    """Return the counts of a purge, by table and name."""
    losses = [loss for family in families for loss in family]
    return Counter((loss.row.table, "unlinked" if loss.is_link else "deleted") for loss in losses)


def undo_counts(outlooks):
    """Return the counts of an undo, by table and name."""
    counts = Counter()
    for outlook in outlooks:
        for loss in outlook.write:
            counts[loss.row.table, "relinked" if loss.is_link else "written"] += 1
        counts.update((loss.row.table, "present") for loss in outlook.found + outlook.recorded)
        counts.update((loss.row.table, "skipped") for loss in outlook.skipped)
    return counts


class Shadow:
    """The rows that one database should have, and the losses that are back in it."""

    def __init__(self, rows):
        self.rows = Counter(rows)
        self.back = set()

    def of(self, table):
        return sorted((row for row in self.rows.elements() if row.table == table), key=repr)

    def get(self, table, key):
        return next((row for row in self.of(table) if row.id == key), None)

    def replace(self, old, new):
        """Replace one copy of a row. Either may be None."""
        if old:
            assert self.rows[old], old
            self.rows -= Counter([old])
        if new:
            self.rows[new] += 1

    # Purges

    def family_of(self, root):
        family = [Loss(root)]
        if root.table == "parent":
            for table in (*DEPENDANTS, "note"):
                rows = [row for row in self.of(table) if row.parent_id == root.id]
                family += [Loss(row, is_link=table == "note") for row in rows]
        return family

    def remove(self, family):
        for loss in family:
            self.replace(loss.row, loss.row._replace(parent_id=None) if loss.is_link else None)

    # Undos

    def outlook(self, family, later_purges):
        """Decide what an undo does with a family now."""
        outlook = Outlook(recorded=[loss for loss in family if loss in self.back])
        missing = [loss for loss in family if loss not in self.back]
        rows = [loss for loss in missing if not loss.is_link]
        links = [loss for loss in missing if loss.is_link]
        later = [
            loss
            for families in later_purges
            for later_family in families
            for loss in later_family
            if loss not in self.back and (loss.is_link or not self.rows[loss.row])
        ]
        root = family[0]
        lacks_parent = root in rows and root.row.table == "parent"
        taken = [loss for loss in rows if self._is_taken(loss.row)]
        if lacks_parent and taken:
            outlook.skipped += missing
            return outlook

        has_parent_again = lacks_parent and self.rows[root.row]
        unclaimed = Counter(self.rows)
        for loss in rows:
            if unclaimed[loss.row] and (loss.row.table in KEYED or has_parent_again):
                unclaimed[loss.row] -= 1
                outlook.found.append(loss)
            elif loss in taken or not (root in outlook.write or self._may_attach(loss.row, later)):
                outlook.skipped.append(loss)
            else:
                outlook.write.append(loss)
        for loss in links:
            self._decide_link(loss, outlook, later, brings_parent=root in outlook.write)
        return outlook

    def _decide_link(self, link, outlook, later, *, brings_parent):
        parent_id = link.row.parent_id
        live = self.get("note", link.row.id)
        is_cut = live is not None and live.parent_id is None
        same_note = [loss for loss in later if loss.row[:2] == link.row[:2]]
        if any(is_cut or not loss.is_link for loss in same_note) or (
            is_cut and not brings_parent and _has_parent(later, parent_id)
        ):
            outlook.skipped.append(link)
        elif live and live.parent_id == parent_id:
            outlook.found.append(link)
        elif is_cut and (brings_parent or self.get("parent", parent_id)):
            outlook.write.append(link)

    def _is_taken(self, row):
        return row.table in KEYED and self.get(row.table, row.id) not in (None, row)

    def _may_attach(self, row, later):
        """A parent whose key a later purge has freed is a stranger."""
        if row.parent_id is None:
            return True
        return self.get("parent", row.parent_id) and not _has_parent(later, row.parent_id)

    def rows_after(self, outlook):
        """Return the rows that the undo of a family adds to the tables."""
        return Counter(
            self.get("note", loss.row.id)._replace(parent_id=loss.row.parent_id)
            if loss.is_link
            else loss.row
            for loss in outlook.write
        )

    def restore(self, outlook):
        added = self.rows_after(outlook)
        for loss in outlook.write:
            if loss.is_link:
                self.replace(self.get("note", loss.row.id), None)
        self.rows += added
        self.back.update(outlook.write + outlook.found)


def _has_parent(losses, key):
    return any(loss.row[:2] == ("parent", key) for loss in losses)
