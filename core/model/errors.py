"""The one family of errors that front ends show without a stack trace."""

from collections.abc import Iterable


class BesomError(Exception):
    """An error whose message is written for the user."""

    entity: str | None = None
    """The entity where the error happened, if that is not the one that the work started at."""


class Refused(BesomError):
    """Nothing ran: the request itself is wrong or not allowed."""


class Forbidden(Refused):
    """The person lacks a permission."""


class Untrusted(Refused):
    """The URL of the named `target` leads to another server than before."""

    def __init__(self, message: str, target: str) -> None:
        super().__init__(message)
        self.target = target


class PasswordNeeded(Refused):
    """A file is encrypted, and no password was given."""


class Invalid(Refused):
    """A definition breaks its rules. `problems` pairs each place with what is wrong there."""

    def __init__(self, problems: Iterable[tuple[str, str]]) -> None:
        self.problems = list(problems)
        lines = (f"{place}: {text}" if place else text for place, text in self.problems)
        super().__init__("\n".join(lines))


class TargetError(BesomError):
    """A target failed, or refused a request."""


class Contention(TargetError):
    """A transaction met a deadlock or a time-out. It may succeed if it is tried again."""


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
