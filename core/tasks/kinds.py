"""From a definition to its work. Each kind is imported when it is needed."""

from ..model.definitions.process import Runnable
from .work import Context, Work


def work_for(task: Runnable, context: Context) -> Work:
    if context.records.undoing:
        from .undo import UndoWork

        return UndoWork(context.records.undoing, context)
    match task.kind:
        case "cleaner":
            from .cleaner import CleanerWork

            return CleanerWork(task, context)
        case "purge":
            from .purge import PurgeWork

            return PurgeWork(task, context)
        case "load":
            from .load_holder import CsvLoad, GraphLoad
            from .load_table import TableLoad

            target = context.connections.targets.get(task.target)
            holds = target.address.driver.holds if target else "tables"
            return {"files": CsvLoad, "graphs": GraphLoad}.get(holds, TableLoad)(task, context)
        case "route":
            from .route import RouteWork

            return RouteWork(task, context)
        case "export":
            from .export import ExportWork

            return ExportWork(task, context)
        case "import":
            from .importing import ImportWork

            return ImportWork(task, context)
