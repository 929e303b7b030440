"""The registry, which describes every kind of task: its definition, its work and its wording.

Front ends import this module at start-up, through the display. The module of a kind's work loads
database drivers, so it is imported only when that work is needed.
"""

from typing import TYPE_CHECKING

from ..model.definitions.cleaner import Cleaner
from ..model.definitions.load import Load
from ..model.definitions.package import Export, Import
from ..model.definitions.process import EXPORTS, IMPORTS, Runnable
from ..model.definitions.purge import Purge
from ..model.definitions.route import Route
from ..model.errors import Refused
from .cleaner.wording import CleanerWording
from .kind import TaskKind
from .load.wording import LoadWording
from .package.wording import ExportWording, ImportWording
from .purge.wording import PurgeWording
from .route.wording import RouteWording
from .undo.wording import UndoWording

if TYPE_CHECKING:
    from .base import Context, Work


def _cleaner_work(task: Cleaner, context: "Context") -> "Work":
    from .cleaner.work import CleanerWork

    return CleanerWork(task, context)


def _purge_work(task: Purge, context: "Context") -> "Work":
    from .purge.work import PurgeWork

    return PurgeWork(task, context)


def _load_work(task: Load, context: "Context") -> "Work":
    from .load.document import CsvLoad, GraphLoad
    from .load.table import TableLoad

    # An unknown target is reported by the checks of the table load.
    target = context.connections.targets.get(task.target)
    holds = target.address.driver.holds if target else "tables"
    work_class = {"files": CsvLoad, "graphs": GraphLoad}.get(holds, TableLoad)
    return work_class(task, context)


def _route_work(task: Route, context: "Context") -> "Work":
    from .route.work import RouteWork

    return RouteWork(task, context)


def _export_work(task: Export, context: "Context") -> "Work":
    from .package.export_work import ExportWork

    return ExportWork(task, context)


def _import_work(task: Import, context: "Context") -> "Work":
    from .package.import_work import ImportWork

    return ImportWork(task, context)


def _undo_work(_task: Runnable, context: "Context") -> "Work":
    from .undo.work import UndoWork

    assert context.state.undoing is not None
    return UndoWork(context.state.undoing, context)


_ALL = (
    TaskKind("cleaner", Cleaner, _cleaner_work, CleanerWording(), kept_archives=2),
    TaskKind("purge", Purge, _purge_work, PurgeWording()),
    TaskKind("load", Load, _load_work, LoadWording(), kept_archives=2),
    TaskKind("route", Route, _route_work, RouteWording(), tracks_transmitted=True),
    TaskKind(
        "export",
        Export,
        _export_work,
        ExportWording(),
        can_be_undone=False,
        changes_targets=False,
        audit_action="exported",
        history_process=EXPORTS,
    ),
    TaskKind(
        "import",
        Import,
        _import_work,
        ImportWording(),
        audit_action="imported",
        history_process=IMPORTS,
        needs_run_to_plan=True,
    ),
    TaskKind("undo", None, _undo_work, UndoWording(), can_be_undone=False, audit_action="undid"),
)
KINDS = {kind.name: kind for kind in _ALL}


def kind_named(name: str) -> TaskKind:
    """Return the description of a kind of task, or raise `Refused` if there is no such kind."""
    if name not in KINDS:
        raise Refused(
            f"This version of Besom knows no kind of task '{name}'. It knows {', '.join(KINDS)}."
        )
    return KINDS[name]


def work_for(task: Runnable, context: "Context") -> "Work":
    """Build the work that carries out a task, or that undoes the run of it named in the context."""
    name = "undo" if context.state.undoing else task.kind
    return kind_named(name).create_work(task, context)
