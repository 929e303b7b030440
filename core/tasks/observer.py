"""The moments of a run that the code which starts it can listen to."""


class RunObserver:
    """Is called in the worker's own thread at each step of a task. This base class does nothing.

    The journal listens to keep the store up to date. Tests listen to inject a fault at an exact
    moment. An error that a method raises ends the task like any other.
    """

    def after_checks(self) -> None:
        """The task has passed its checks, and has written nothing yet."""

    def before_export(self, entity: str) -> None:
        """An export has its snapshot, and is about to read the rows of this table."""

    def before_commit(self, description: str) -> None:
        """A change is complete, and its commit is the next thing that the target is sent."""

    def after_commit(self) -> None:
        """A change is committed, and the log in memory has its counts."""

    def after_saving(self) -> None:
        """The store has the log as it was at the `before_commit` or `after_commit` just past."""
