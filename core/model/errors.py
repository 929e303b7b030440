"""The one family of errors that front ends show without a stack trace."""

from collections.abc import Iterable


class BesomError(Exception):
    """An error whose message is written for the user."""

    entity: str | None = None
    """Where it happened, if the work had moved on from the entity that it started at."""


class Refused(BesomError):
    """Nothing ran: the request itself is wrong or not allowed."""


class Forbidden(Refused):
    """The person lacks a permission."""


class PasswordNeeded(Refused):
    """A file is encrypted, and no password was given."""


class Invalid(Refused):
    """A definition breaks its rules. `problems` pairs each place with what is wrong there."""

    def __init__(self, problems: Iterable[tuple[str, str]]) -> None:
        self.problems = list(problems)
        super().__init__(
            "\n".join(f"{place}: {text}" if place else text for place, text in self.problems)
        )


class TargetError(BesomError):
    """A target failed or said no."""


class Contention(TargetError):
    """A deadlock or a lock time-out: the same transaction may succeed later."""


class Rejected(TargetError):
    """A constraint refused a row."""


class InDoubt(TargetError):
    """The connection broke during a commit, which may or may not have happened."""


class Stopped(BesomError):
    """Someone asked for the work to end."""

    def __init__(self) -> None:
        super().__init__("Stopped on request.")


class RunLost(BesomError):
    """The worker no longer holds its run, so it must not commit."""

    def __init__(self) -> None:
        super().__init__("This worker was given up for dead, and no longer holds its run.")
