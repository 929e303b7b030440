"""A cleaner's entities that are no tables: CSV files and graphs."""

from dataclasses import dataclass

from ..model.cleaner import CleanerRow
from ..model.schema import Entity
from ..targets.holder import Holder, Place
from .work import Context


@dataclass
class Held:
    holder: Holder
    entity: Entity
    row: int
    tally: int = 0

    @property
    def place(self) -> Place:
        return self.holder.place(self.entity)

    @property
    def where(self) -> tuple[str, str, int]:
        return self.holder.target.name, self.entity.name, self.row

    def check(self, context: Context, named: bool) -> None:
        context.check_replaceable(self.holder, self.entity)
        rows = self.holder.count(self.entity)  # Which also shows that all of it can be read.
        context.log.amend(self.tally, deleted=rows * context.preview)
        if named and not rows and self.holder.unit == "triple" and self.place not in context.to_come:
            context.log.warn(f"The graph {self.entity.name} is empty already. If it should not be, check its name.")

    def empty(self, context: Context) -> None:
        cleared: list[int] = []

        def ready(rows: int, _: int) -> None:
            cleared.append(rows)
            context.checkpoint(f"emptying {self.entity.name}")

        self.holder.replace(self.entity, True, (), ready)
        context.log.amend(self.tally, cleaned=True, deleted=cleared[0])
        context.checkpoint(None)


def held_in(holder: Holder, row: CleanerRow, index: int, context: Context) -> list[Held]:
    if row.entity is not None:
        coming = holder.place(holder.entity(row.entity, may_be_new=True)) in context.to_come
        return [Held(holder, holder.entity(row.entity, may_be_new=coming), index)]
    spared = {holder.place(holder.entity(name)) for name in row.except_}
    wanted = (entity for entity in holder.entities() if holder.place(entity) not in spared)
    return [Held(holder, holder.entity(entity.name), index) for entity in wanted if not holder.protector(entity)]
