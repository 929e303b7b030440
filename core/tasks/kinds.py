"""From a definition to its work. Each kind is imported when it is needed."""

from ..model.process import Task
from .work import Context, Work


def work_for(task: Task, context: Context) -> Work:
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
        case "route":
            from .route import RouteWork

            return RouteWork(task, context)
