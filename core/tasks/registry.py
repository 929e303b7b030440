"""From a definition to its work. Each kind is imported when it is needed."""

from ..model.definitions.process import Runnable
from .base import Context, Work


def work_for(task: Runnable, context: Context) -> Work:
    if context.records.undoing:
        from .undo.work import UndoWork

        return UndoWork(context.records.undoing, context)
    match task.kind:
        case "cleaner":
            from .cleaner.work import CleanerWork

            return CleanerWork(task, context)
        case "purge":
            from .purge.work import PurgeWork

            return PurgeWork(task, context)
        case "load":
            from .load.document import CsvLoad, GraphLoad
            from .load.table import TableLoad

            target = context.connections.targets.get(task.target)
            holds = target.address.driver.holds if target else "tables"
            return {"files": CsvLoad, "graphs": GraphLoad}.get(holds, TableLoad)(task, context)
        case "route":
            from .route.work import RouteWork

            return RouteWork(task, context)
        case "export":
            from .package.export_work import ExportWork

            return ExportWork(task, context)
        case "import":
            from .package.import_work import ImportWork

            return ImportWork(task, context)
