"""The undo: puts back what a run removed, batch by batch, the last one first."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ...archive.manifest import Manifest, TargetManifest
from ...archive.rowfile import Reader, reading
from ...archive.undo import Archive, Batch
from ...model.errors import Refused, Rejected, TargetError
from ...model.results.run import Problem, Progress
from ...model.schema import Entity
from ...model.wording import counted, listed
from ...targets.base.sql import TRUE
from ..base import Context, Work
from ..doubts import Keys
from ..inserting import RowsRejected
from ..state import UndoRequest, target_at
from .later_runs import LaterRuns
from .refusals import Refusals
from .restoring import Restoring
from .staging import Staging


class UndoWork(Work):
    def __init__(self, undoing: UndoRequest, context: Context) -> None:
        super().__init__(context)
        self._undoing = undoing
        self._targets: dict[str, _TargetUndo] = {}

    def plan(self) -> None:
        undoing = self._undoing
        if undoing.archive is None:
            self.log.warn(f"Run {undoing.run.id} removed nothing, so there is nothing to put back.")
            return
        manifest = Manifest.model_validate(undoing.archive.manifest())
        if undoing.into and len(manifest.targets) > 1:
            raise Refused(
                "The run removed rows from several targets, so one cannot stand in for them."
            )
        if any(batch.state == "restored" for batch in undoing.archive.batches()):
            self.log.warn(
                "What an earlier undo put back counts as restored, and is not touched again."
            )
        for name, contents in manifest.targets.items():
            with self.context.blaming(name):
                self._targets[name] = _TargetUndo(name, contents, undoing, self.context)

    def execute(self) -> None:
        if (archive := self._undoing.archive) is None:
            return
        try:
            batches = archive.batches()[::-1]
            self.log.complete = all(
                self._undo(archive, batch, done, len(batches)) for done, batch in enumerate(batches)
            )
            for target in self._targets.values() if self.log.complete else ():
                target.finish()
        finally:
            for target in self._targets.values():
                target.report()

    def _undo(self, archive: Archive, batch: Batch, done: int, total: int) -> bool:
        """False after a failure, which is in the log."""
        self.context.connections.cancellation.check()
        self.log.progress = Progress(done=done, total=total, unit="batches", activity="Restoring")
        with reading(batch.path, archive.key) as reader:
            name = reader.heading()["target"]
            with self.context.blaming(name):
                self._targets[name].restore(batch, reader)
                return True
        return False


class _TargetUndo:
    def __init__(
        self, name: str, contents: TargetManifest, undoing: UndoRequest, context: Context
    ) -> None:
        self._name, self._context, self._log = name, context, context.log
        try:
            target = undoing.into or target_at(context.connections, name, contents.location).name
        except Refused as error:
            raise Refused(
                f"{error} If the database has moved, name its target with --target."
            ) from None
        self._database = database = context.writable(target)
        self._staging = staging = Staging(database, contents)
        self._later = LaterRuns(database, contents.location, undoing.later)
        self._refusals = Refusals(staging, self._later)
        self._tallies: dict[Entity, int] = {}
        removed = {tally.entity: tally for tally in undoing.run.entities if tally.target == name}
        for entity in dict.fromkeys([*staging.stages, *(cut.entity for cut in staging.cuts)]):
            self._tallies[entity] = tally = self._log.tally(database.target.name, entity.name)
            if context.preview and (was := removed.get(entity.name)):
                self._log.amend(tally, written=was.deleted + was.deactivated, relinked=was.unlinked)
            with context.blaming(target, entity.name):
                context.check_changeable(
                    database,
                    entity,
                    "insert" if entity in staging.stages else "update",
                    atomic=True,
                )
                if entity in staging.stages and not database.rights.may_insert(entity):
                    raise TargetError("The account needs the INSERT right to put its rows back.")

    def restore(self, batch: Batch, reader: Reader) -> None:
        staging, refusals = self._staging, self._refusals
        counts: dict[int, Counter[str]] = defaultdict(Counter)

        def count(what: str, rows: Mapping[Entity, int]) -> None:
            for entity, number in rows.items():
                counts[self._tallies[entity]][what] += number

        if batch.state == "restored":  # The application may have changed or deleted its rows since.
            for heading, content in reader.parts():
                stage = staging.of(heading)
                what = (
                    "relinked"
                    if "cut" in heading and staging.cuts[heading["cut"]].link
                    else "written"
                )
                count(what, {stage.entity: sum(chunk.count(b"\n") for chunk in content)})
            self._log.add(counts)
            return
        staging.load(reader)
        self._watch(ledger=False)
        present = {stage.entity: stage.drop_present() for stage in staging.filled if stage.key}
        if batch.state != "done" or any(
            present.values()
        ):  # Else a live twin of a row with no key is another row.
            present |= {
                stage.entity: stage.drop_present() for stage in staging.filled if not stage.key
            }
        count("written", present)
        refusals.find()
        count("skipped", refusals.unstage())
        while (restoring := self._commit(batch)) is None:
            count("skipped", refusals.unstage())
        count("written", {stage.entity: stage.rows for stage in staging.filled})
        count("written", restoring.reactivated)
        count("relinked", restoring.relinked)
        self._log.add(counts)
        failures = [*restoring.failures, *self._left_alone(restoring)]
        problems = (
            Problem(target=self._name, entity=entity.name, message=text)
            for entity, text in failures
        )
        self._log.errors += [problem for problem in problems if problem not in self._log.errors]
        self._context.checkpoint(None)
        if not failures and not any(each["skipped"] for each in counts.values()):
            batch.now("open").marked("restored")

    def _left_alone(self, restoring: Restoring) -> list[tuple[Entity, str]]:
        """An error if a later run may have taken these rows, since they would come back without what they lost."""
        failures = []
        for entity in +restoring.left_alone:
            cuts = (cut for cut in self._staging.cuts if cut.entity == entity and cut.rows)
            gone = any(
                self._database.exists(cut.table, f"NOT {cut.has_live(cut.paired(cut.key))}")
                for cut in cuts
            )
            if gone and (later := listed(list(map(str, self._later.deleting_from(entity))))):
                failures.append(
                    (
                        entity,
                        f"Rows that it changed are gone. Undo run {later} first, and then this again.",
                    )
                )
            else:
                self._log.warn(
                    f"{entity.name}: rows that were changed or removed since the run were left alone."
                )
        return failures

    def _commit(self, batch: Batch) -> Restoring | None:
        """None if some rows cannot be put back, which are then among the refusals."""
        staging, database, restoring = self._staging, self._database, Restoring(self._staging)
        try:
            with database.transfer.as_stored(), database.transaction():
                restoring.run()
                self._watch(ledger=True)
                self._context.checkpoint("restoring its last batch")
                if batch.path.exists():
                    batch.marked("open")
        except RowsRejected as error:
            for each in error.rows:
                self._refusals.refuse(*each)
        except Rejected as error:  # By a constraint that is checked at the commit.
            if not staging.filled:
                raise
            for stage in staging.filled:
                self._refusals.refuse(stage, TRUE, f"the target refuses their batch: {error}")
        else:
            return restoring
        return None

    def _watch(self, ledger: bool) -> None:
        """The guard doubts all of a batch's rows. A route takes for its own again only those that are put back."""
        staging, watch, records = self._staging, self._staging.contents.watch, self._context.records
        stage = staging.root or next(iter(staging.cuts), None)
        if watch and stage and stage.rows and (subject := watch.ledger if ledger else watch.doubts):
            keys = Keys(self._database, stage.entity, watch.key).read(stage.table)
            (records.transmitted if ledger else records.counted).add(subject, keys)

    def finish(self) -> None:
        for entity, tally in self._tallies.items():
            self._log.amend(tally, cleaned=not self._log.tallies[tally].skipped)
            if not self._staging.contents.watch:  # Only a cleaner restarts identities.
                with self._context.blaming(self._name, entity.name):
                    self._context.move_identity_on(self._database, entity)

    def report(self) -> None:
        for (entity, reason), rows in (+self._refusals.reasons).items():
            example = (
                f" The first has {first}."
                if (first := self._refusals.examples.get((entity, reason)))
                else ""
            )
            message = (
                f"{counted(rows, 'row')} could not be put back, as {reason.rstrip('.')}.{example}"
            )
            self._log.errors.append(Problem(target=self._name, entity=entity.name, message=message))
