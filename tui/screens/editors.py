"""The editor for each kind of task, in the order in which the New menu offers them."""

from .cleaner_editor import CleanerEditor
from .load_editor import LoadEditor
from .purge_editor import PurgeEditor
from .route_editor import RouteEditor
from .task_editor import TaskEditor

EDITORS: dict[str, type[TaskEditor]] = {
    "cleaner": CleanerEditor,
    "purge": PurgeEditor,
    "load": LoadEditor,
    "route": RouteEditor,
}
