"""The database that an undo writes to, and how it is related to the one that the run changed."""

from dataclasses import dataclass, replace
from typing import Self

from ...archive.manifest import SchemaMove, TargetManifest
from ...archive.record import Record
from ...archive.undo import Archive
from ...model.errors import Refused, TargetError
from ...targets.base.database import Database
from ...targets.connections import Connections
from ..base import Context
from .origin import OtherDatabase, open_origin
from .relocation import find_move


@dataclass(frozen=True)
class Destination:
    """A database that rows are put back into.

    A physical copy, such as a server that was restored from a backup, has the identity of its
    original. So the record of such a database goes by its location too.
    """

    database: Database
    is_rehearsal: bool = False
    """Whether it is neither the run's database nor the one that the task works on now."""
    is_namesake: bool = False
    """Whether it has the identity of the run's database, but is not known to be that."""
    is_copy: bool = False
    """Whether it is such a namesake while the run's database runs elsewhere."""
    move: SchemaMove | None = None
    """Is set if the rows go into another schema than the one that they came from."""

    @classmethod
    def open(cls, context: Context, name: str, manifest: TargetManifest, into: str | None) -> Self:
        """Connect to the target `into`, or else to the database that `name` reached in the run."""
        connections = context.connections
        if into is None:
            return cls(context.open_writable(_origin_of(connections, name, manifest)))
        database = context.open_writable(into)
        move = find_move(database, manifest)
        destination = cls._relate(connections, name, manifest, database)
        if move is None:
            return destination
        # Another schema of the task's own database is not the task's either.
        is_beside = into != name and not database.catalog.schemas_are_databases
        return replace(destination, move=move, is_rehearsal=destination.is_rehearsal or is_beside)

    @classmethod
    def _relate(
        cls, connections: Connections, name: str, manifest: TargetManifest, database: Database
    ) -> Self:
        """Find out what a database that a person named is to the one that the run changed."""
        at_old_location = database.target.address.location == manifest.location
        has_identity = database.identity == manifest.identity
        if at_old_location and (has_identity or manifest.identity is None):
            return cls(database)
        if not has_identity:
            return cls(database, is_rehearsal=not _is_target(connections, name, database))
        try:
            origin = open_origin(connections, name, manifest.location, manifest.identity)
        except (Refused, TargetError):
            return cls(database, is_namesake=True)
        if origin.instance == database.instance:
            return cls(database)
        is_rehearsal = not _is_target(connections, name, database)
        return cls(database, is_rehearsal=is_rehearsal, is_namesake=True, is_copy=True)

    def record(self, archive: Archive, *, read_only: bool) -> Record:
        """Return what has been put back of an archive into this database."""
        identity = self.database.identity
        if self.move and not self.database.catalog.schemas_are_databases:
            identity += f" in {self.move.new}"
        by_location = Record(
            archive,
            f"{identity} at {self.database.target.address.location}",
            continues=None if self.is_copy else identity,
            read_only=read_only,
        )
        if self.is_namesake or by_location.has_own_entries():
            return by_location
        return Record(archive, identity, read_only=read_only)


def _origin_of(connections: Connections, name: str, manifest: TargetManifest) -> str:
    """Return the name of a target that leads to the database that the archived rows came from."""
    try:
        database = open_origin(connections, name, manifest.location, manifest.identity)
    except OtherDatabase as error:
        raise Refused(
            f"{error} If the database has moved, or the rows are to go into another one,"
            " name its target with --target."
        ) from None
    return database.target.name


def _is_target(connections: Connections, name: str, database: Database) -> bool:
    """Tell whether the target of that name leads to this very database now."""
    target = connections.targets.get(name)
    if target is None:
        return False
    if target.address.location == database.target.address.location:
        return True
    if not database.may_be_at(target.address):
        return False
    try:
        other = connections.open(name)
    except (Refused, TargetError):
        return False
    return (other.identity, other.instance) == (database.identity, database.instance)
