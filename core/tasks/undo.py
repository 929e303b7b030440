"""The undo: puts back what a run removed, batch by batch, the last one first."""

from collections import Counter, defaultdict

from ..archive.rowfile import reading
from ..archive.undo import Batch
from ..model.errors import Refused, Rejected, TargetError
from ..model.run import Problem, Progress
from ..model.schema import Entity
from ..model.wording import counted
from ..targets.sql import TRUE
from .doubts import Keys
from .manifest import Contents, Manifest
from .records import Undoing, target_at
from .refusals import Refusals
from .restoring import Restoring, RowsRejected
from .staging import Staging
from .work import Context, Work


class UndoWork(Work):
    def __init__(self, undoing: Undoing, context: Context) -> None:
        super().__init__(context)
        self._undoing = undoing
        self._targets: dict[str, tuple[Staging, Refusals]] = {}
        self._tallies: dict[tuple[str, Entity], int] = {}
        self._altered: Counter[tuple[str, Entity]] = Counter()

    def plan(self) -> None:
        if self._undoing.archive is None:
            self.log.warn(f"Run {self._undoing.run.id} removed nothing, so there is nothing to put back.")
            return
        manifest = Manifest.model_validate(self._undoing.archive.manifest())
        if self._undoing.into and len(manifest.targets) > 1:
            raise Refused("The run removed rows from several targets, so one cannot stand in for them.")
        for name, contents in manifest.targets.items():
            with self.context.blaming(name):
                self._plan_target(name, contents)

    def _plan_target(self, name: str, contents: Contents) -> None:
        context = self.context
        try:
            target = self._undoing.into or target_at(context.connections, name, contents.location).name
        except Refused as error:
            raise Refused(f"{error} If the database has moved, name its target with --target.") from None
        staging = Staging(database := context.writable(target), contents)
        self._targets[name] = staging, Refusals(staging)
        removed = {tally.entity: tally for tally in self._undoing.run.entities if tally.target == name}
        for entity in dict.fromkeys([*staging.stages, *(cut.entity for cut in staging.cuts)]):
            self._tallies[name, entity] = tally = self.log.tally(database.target.name, entity.name)
            if context.preview and (was := removed.get(entity.name)):
                self.log.amend(tally, written=was.deleted + was.deactivated, relinked=was.unlinked)
            with context.blaming(target, entity.name):
                context.check_changeable(
                    database, entity, "insert" if entity in staging.stages else "update", atomic=True
                )
                if entity in staging.stages and not database.may_insert(entity):
                    raise TargetError("The account needs the INSERT right to put its rows back.")

    def execute(self) -> None:
        if (archive := self._undoing.archive) is None:
            return
        batches = archive.batches()[::-1]
        try:
            for done, batch in enumerate(batches):
                self.context.connections.cancellation.check()
                self.log.progress = Progress(done=done, total=len(batches), unit="batches", activity="Restoring")
                with reading(batch.path, archive.key) as reader:
                    name = reader.heading()["target"]
                    with self.context.blaming(name):
                        self._targets[name][0].load(reader)
                        self._restore(name, batch)
                        continue
                return
            self.log.progress = Progress(done=len(batches), total=len(batches), unit="batches")
            for (name, entity), tally in self._tallies.items():
                self.log.amend(tally, cleaned=not self.log.tallies[tally].skipped)
                with self.context.blaming(name, entity.name):
                    self._targets[name][0].database.transfer.move_identity_on(entity)
            self.log.complete = True
        finally:
            self._report()

    def _restore(self, name: str, batch: Batch) -> None:
        staging, refusals = self._targets[name]
        counts: dict[int, Counter[str]] = defaultdict(Counter)

        def count(what: str, rows: dict[Entity, int]) -> None:
            for entity, number in rows.items():
                counts[self._tallies[name, entity]][what] += number

        self._watch(staging, ledger=False)
        present = {stage.entity: stage.drop_present() for stage in staging.filled if stage.key}
        if batch.state != "done" or any(present.values()):  # Else a live twin of a row with no key is another row.
            present |= {stage.entity: stage.drop_present() for stage in staging.filled if not stage.key}
        count("written", present)
        refusals.find()
        count("skipped", refusals.unstage())
        while (restoring := self._commit(staging, refusals, batch)) is None:
            count("skipped", refusals.unstage())
        count("written", {stage.entity: stage.rows for stage in staging.filled})
        count("written", restoring.reactivated)
        count("relinked", restoring.relinked)
        self.log.add(counts)
        self._altered.update({(name, entity): rows for entity, rows in restoring.altered.items() if rows})
        for entity in (entity for entity, rows in restoring.left_alone.items() if rows):
            self.log.warn(f"{entity.name}: rows that were changed or removed since the run were left alone.")
        self.log.errors += [Problem(target=name, entity=e.name, message=text) for e, text in restoring.failures]
        self.context.checkpoint(None)

    def _commit(self, staging: Staging, refusals: Refusals, batch: Batch) -> Restoring | None:
        """None if the target refused some rows, which are then among the refusals."""
        database, restoring = staging.database, Restoring(staging)
        try:
            with database.transfer.as_stored(), database.transaction():
                restoring.run()
                self._watch(staging, ledger=True)
                self.context.checkpoint("restoring its last batch")
                if batch.path.exists():
                    batch.marked("open")
        except RowsRejected as error:
            for stage, condition, message in error.rows:
                refusals.refuse(stage, condition, f"the target refuses them: {error.rows[0][2] or message}")
        except Rejected as error:  # By a constraint that is checked at the commit.
            if not staging.filled:
                raise
            for stage in staging.filled:
                refusals.refuse(stage, TRUE, f"the target refuses their batch: {error}")
        else:
            return restoring
        return None

    def _watch(self, staging: Staging, ledger: bool) -> None:
        """The guard doubts all of a batch's rows. A route takes for its own again only those that are put back."""
        watch, records = staging.contents.watch, self.context.records
        stage = staging.root or next(iter(staging.cuts), None)
        if watch and stage and stage.rows and (subject := watch.ledger if ledger else watch.doubts):
            keys = Keys(staging.database, stage.entity, watch.key).read(stage.table)
            (records.transmitted if ledger else records.counted).add(subject, keys)

    def _report(self) -> None:
        for name, (_, refusals) in self._targets.items():
            for (entity, reason), rows in (+refusals.reasons).items():
                example = f" The first has {first}." if (first := refusals.examples.get((entity, reason))) else ""
                message = f"{counted(rows, 'row')} could not be put back, as {reason.rstrip('.')}.{example}"
                self.log.errors.append(Problem(target=name, entity=entity.name, message=message))
        for (name, entity), rows in self._altered.items():
            message = f"{counted(rows, 'row')} came back with other values, which a trigger insists on."
            self.log.errors.append(Problem(target=name, entity=entity.name, message=message))
