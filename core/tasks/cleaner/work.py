"""The cleaner: it checks everything, and then empties its entities in order.

Each table goes in a transaction of its own, unless links tie several together.
"""

from collections import defaultdict
from heapq import merge

from ...archive.manifest import FileTargetManifest, Manifest, TargetManifest
from ...model.definitions.cleaner import Cleaner, CleanerRow
from ...model.errors import Refused
from ...model.results.run import Progress
from ...model.schema import Entity
from ...model.wording import listed
from ...selection.emptying import links_among
from ...targets.base.database import Database
from ...targets.base.documents import DocumentTarget, Place
from ...targets.base.sql import with_values_inlined
from ...writes.archivable import why_not_archivable
from ...writes.audit import UncountedDeletion
from ...writes.checks import check_changeable
from ...writes.kept_rows import with_kept_rows
from ...writes.large_objects import check_objects_go_with_rows
from ..base import Context, Work, place_of
from ..documents import decide_on_file_undo
from .documents import ListedDocument, documents_of_row
from .group import TableGroup
from .order import group_by_transaction
from .tables import ListedTable, tables_of_row


class CleanerWork(Work):
    """Plans and runs one cleaner."""

    def __init__(self, cleaner: Cleaner, context: Context) -> None:
        super().__init__(context)
        self._cleaner = cleaner
        self._tables: dict[Place, ListedTable] = {}
        self._documents: dict[Place, ListedDocument] = {}
        self._groups: list[TableGroup] = []
        self._tables_by_database: dict[Database, list[Entity]] = defaultdict(list)
        self._steps: list[TableGroup | ListedDocument] = []

    # Planning

    def plan(self) -> None:
        self._find_entities()
        if self.log.errors:
            for row in self._cleaner.entities:
                self.log.add_tally(row.target, row.label, mode=row.mode)
            return
        self._groups = list(map(TableGroup, group_by_transaction(self._tables, self.context)))
        for group in self._groups:
            self._tables_by_database[group.database] += group.entities
        if not self.context.preview:
            for database, entities in self._tables_by_database.items():
                self.writer.schema.watch(database, entities)
        self._steps = list(
            merge(self._groups, self._documents.values(), key=lambda step: step.position.row)
        )
        for item in (*self._tables.values(), *self._documents.values()):
            self.log.access.empties[item.place] = f"{item.position.target}.{item.position.entity}"
        self._check_steps()

    def _find_entities(self) -> None:
        """Resolve the definition's rows into tables, files and graphs."""
        rows = self._cleaner.entities
        opened: dict[str, Database | DocumentTarget] = {}
        for target in self._cleaner.targets:
            first_row = [row.target for row in rows].index(target)
            with self.context.logging_errors(target, row=first_row):
                opened[target] = self._open(target)
        for number, row in enumerate(rows):
            target = opened.get(row.target)
            with self.context.logging_errors(row.target, row.entity, number):
                if isinstance(target, DocumentTarget):
                    for document in documents_of_row(target, row, number, self.context):
                        self._documents.setdefault(document.place, document)
                elif target:
                    self._add_tables(target, row, number)

    def _open(self, target: str) -> Database | DocumentTarget:
        connections = self.context.connections
        if connections.target(target).address.driver.holds == "tables":
            return self.context.open_writable(target)
        return connections.documents(target)

    def _add_tables(self, database: Database, row: CleanerRow, number: int) -> None:
        for entity in tables_of_row(database, row):
            table = ListedTable(database, entity, number, row, row.mode)
            first = self._tables.setdefault(table.place, table)
            if first is not table and not row.all:
                self._merge_second_listing(first, table)
        protected = [
            entity.name for entity in database.catalog.protection.entities if entity.in_all
        ]
        if row.all and protected:
            self.log.warn(f"{row.target}: 'all' leaves out what is protected: {listed(protected)}.")

    def _merge_second_listing(self, first: ListedTable, second: ListedTable) -> None:
        """A row that names a table says how it is emptied, even if an earlier `all` says when."""
        same_restart = first.definition.restart_identity == second.definition.restart_identity
        if first.definition.all:
            first.definition = second.definition
            first.mode = second.mode
            first.row = second.row
        elif first.mode != second.mode or not same_restart:
            raise Refused(
                f"It is listed in row {first.row + 1} too, with another mode. Remove one of them."
            )
        else:
            self.log.warn(
                f"{second.entity.name} is listed in row {first.row + 1} already,"
                " and is cleaned there."
            )

    def _check_steps(self) -> None:
        context, log = self.context, self.log
        emptied: set[Place] = set()
        not_truncated: dict[str, list[str]] = defaultdict(list)
        for step in self._steps:
            if isinstance(step, ListedDocument):
                step.tally = log.add_tally(step.position.target, step.entity.name, mode="delete")
                with context.logging_errors(*step.position):
                    decide_on_file_undo(self._cleaner, step.documents, log, step.tally)
                    step.check(context, listed_by_name=not self._cleaner.entities[step.row].all)
                continue
            with context.logging_errors(*step.position):
                reason = step.choose_mode(emptied, self._cleaner.insists_on_undo)
                if reason:
                    not_truncated[reason] += [entity.name for entity in step.entities]
                log.sql += map(with_values_inlined, step.prepare_statements())
            for table in step.members:
                emptied.add(table.place)
                target = table.position.target
                table.tally = log.add_tally(target, table.entity.name, mode=table.mode)
                with context.logging_errors(*table.position):
                    self._check_table(table, step)
        for reason, names in not_truncated.items():
            log.warn(f"DELETE stands in for TRUNCATE on {listed(names)}, as {reason}.")
        self._warn_of_unarchived_parents()

    def _decide_on_undo(self, table: ListedTable) -> None:
        """Decide whether the table is archived. If the cleaner insists, later checks refuse it."""
        if not self._cleaner.retention:
            return
        if self._cleaner.insists_on_undo:
            table.is_archived = True
        elif table.definition.mode == "truncate":
            self.log.keeps_no_undo(table.tally, "its mode is truncate", warn=False)
        else:
            obstacle = why_not_archivable(table.database, table.entity)
            table.is_archived = obstacle is None
            if obstacle:
                self.log.keeps_no_undo(table.tally, obstacle)

    def _warn_of_unarchived_parents(self) -> None:
        """An archived row cannot go back while the row that it points to is gone."""
        for table in self._tables.values():
            if table.is_archived or not self._cleaner.retention or self.log.errors:
                continue
            for link in table.database.catalog.links_into(table.entity):
                child = self._tables.get(place_of(table.database, link.child))
                if child and child.is_archived and link.always_checked:
                    self.log.warn(
                        f"An undo can put back the rows of {link} only once their rows in"
                        f" {table.entity.name} are there again."
                    )

    def _check_table(self, table: ListedTable, group: TableGroup) -> None:
        database, entity, warn = table.database, table.entity, self.log.warn
        spared = self._spared_tables(database)
        self._decide_on_undo(table)
        check_changeable(
            database,
            entity,
            table.mode,
            warn,
            must_roll_back=table.is_archived,
            spared=spared,
            deleted_along=self._tables_by_database[database],
        )
        if table.mode == "delete":
            links = links_among(database, group.entities)
            if any(link.child == entity and link.on_delete.startswith("set") for link in links):
                # ON DELETE SET NULL within the group updates rows before they are deleted.
                check_changeable(
                    database, entity, "update", warn, must_roll_back=False, spared=spared
                )
            database.rights.check_deletable(entity)
        if self._cleaner.insists_on_undo:
            database.rights.check_all_columns_readable(entity)
        check_objects_go_with_rows(
            database, entity, keeps_undo=table.is_archived, truncates=table.mode == "truncate"
        )
        if self.context.preview:
            self.log.update_tally(table.tally, deleted=database.count(entity))

    def _spared_tables(self, database: Database) -> list[Entity]:
        """Return the tables that an `except` names, and that no other row lists."""
        rows = [row for row in self._cleaner.entities if row.target == database.target.name]
        excepted = [database.catalog.entity(name) for row in rows for name in row.except_]
        return [entity for entity in excepted if place_of(database, entity) not in self._tables]

    # Running

    def execute(self) -> None:
        if self._cleaner.retention:
            self._keep_undo()
        for database in self._tables_by_database:
            self.writer.spared[database.target.name] = self._spared_tables(database)
        waiting = list(self._steps)
        while waiting:
            step = waiting.pop(0)
            self.context.check_not_stopped()
            self.log.progress = Progress(
                done=sum(tally.cleaned for tally in self.log.tallies),
                total=len(self.log.tallies),
                activity=f"Emptying {step.position.entity}",
            )
            with self.context.logging_errors(*step.position):
                if isinstance(step, ListedDocument):
                    step.empty(self.document_writer)
                else:
                    self._empty_group(step, waiting)
            if self.log.errors:
                return
        self.log.progress = Progress(done=len(self.log.tallies), total=len(self.log.tallies))
        self._warn_of_refilled_tables()

    def _keep_undo(self) -> None:
        """Tell the write layer which tables and files to archive."""
        targets: dict[str, TargetManifest] = {}
        for database, entities in self._tables_by_database.items():
            archived = [e for e in entities if self._tables[place_of(database, e)].is_archived]
            self.writer.unarchived[database.target.name] = set(entities) - set(archived)
            if archived:
                contents = TargetManifest.of(database, archived)
                targets[database.target.name] = with_kept_rows(database, contents)
        files = {
            document.position.target: FileTargetManifest.of(document.documents.target)
            for document in self._documents.values()
            if document.documents.has_files
        }
        self.writer.keep_undo(Manifest(targets=targets, files=files))

    def _empty_group(self, group: TableGroup, waiting: list[TableGroup | ListedDocument]) -> None:
        """Empty a group. If its triggers delete from other listed tables, take those along.

        They are then archived and counted before any trigger fires. The groups that were to come
        before them go along too, and leave the `waiting` list.
        """
        while True:
            try:
                group.empty(self.writer)
            except UncountedDeletion as error:
                reached = set(error.entities) - set(group.entities)
                along = self._groups_to_take_along(group, reached, waiting)
                if not along:
                    raise
                waiting[:] = [step for step in waiting if step not in along]
                group = group.joined_with(along)
            else:
                return

    def _groups_to_take_along(
        self, group: TableGroup, reached: set[Entity], waiting: list[TableGroup | ListedDocument]
    ) -> list[TableGroup]:
        """Return the groups that hold the reached tables, and the waiting groups before them."""
        groups = [other for other in self._groups if other.database is group.database]
        holding = [other for other in groups if reached & set(other.entities)]
        if not holding:
            return []
        up_to_last = groups[: groups.index(holding[-1]) + 1]
        return [other for other in up_to_last if other in holding or other in waiting]

    def _warn_of_refilled_tables(self) -> None:
        """An audit trigger can write to a table that was emptied earlier."""
        tables = self._tables.values()
        if not any(table.database.catalog.table(table.entity).triggers for table in tables):
            return
        for table in tables:
            if table.database.exists(table.entity):
                self.log.warn(
                    f"{table.entity.name} has new rows. If a trigger wrote them, list it last."
                )
