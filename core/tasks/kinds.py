"""From a definition to its work."""

from ..model.process import Task
from .cleaner import CleanerWork
from .work import Context, Work


def work_for(task: Task, context: Context) -> Work:
    return CleanerWork(task, context)
