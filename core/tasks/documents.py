"""What cleaners and loads share when they change a CSV file or a graph."""

from ..model.definitions.cleaner import Cleaner
from ..model.definitions.load import Load
from ..model.errors import Refused
from ..targets.base.documents import DocumentTarget
from .log import Log

_NOT_A_FILE = "Besom cannot archive what a SPARQL endpoint holds"


def decide_on_file_undo(
    task: Cleaner | Load, documents: DocumentTarget, log: Log, tally: int
) -> None:
    """Record that an entity which is in no file has no undo. Refuse it if the task insists."""
    if not task.retention or documents.has_files:
        return
    if task.insists_on_undo:
        raise Refused(f"No undo can be kept, as {_NOT_A_FILE}. To go without, set 'undo: auto'.")
    log.keeps_no_undo(tally, _NOT_A_FILE, warn=False)
