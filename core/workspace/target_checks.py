"""These checks apply wherever a target is defined or named."""

from collections.abc import Collection
from pathlib import Path

from ..model.definitions.process import Process
from ..model.definitions.target import Target
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..runs.workspace_directory import WorkspaceDirectory


def prepare_target(
    directory: WorkspaceDirectory, target: Target, previous: Target | None
) -> Target:
    """Check a target, and return it as it is to be stored, with absolute paths.

    A target without a password keeps that of `previous`, but only for the same account. So a stored
    password is never sent to another host, or as another user. The same holds for the values that
    `***` stands for in a web URL.
    """
    target = target.with_absolute_path(directory.exchange if directory.guest else Path.cwd())
    address = target.address
    if directory.guest:
        previous_files = previous.address.files if previous else ()
        for name in set(address.files) - set(previous_files):
            # This refuses a file that lies outside the guest's exchange folder.
            directory.user_file(Path(name).absolute())
    is_local_file = address.driver.port is None
    if is_local_file and directory.owns(Path(address.database)):
        problem = (
            f"target '{target.name}' is one of the workspace's own files, which cannot be a target"
        )
        raise Invalid([("url", problem)])
    if previous:
        target = target.with_query_values_of(previous)
    if target.password is None and previous and previous.account == target.account:
        target = target.replace(password=previous.password)
    if target.password_env or not target.password:
        return target.replace(password=None)
    return target


def require_targets(process: Process, targets: Collection[str]) -> None:
    """Refuse a process that names a target that is not among `targets`."""
    for task in process.tasks.values():
        for target in task.targets:
            require_target(target, targets, f"{process.name}/{task.name}")


def require_target(target: str, targets: Collection[str], place: str) -> None:
    """Refuse a name that is not exactly one of `targets`. The error is reported at `place`."""
    try:
        exact_name = find(target, targets, "target")
        if exact_name != target:
            raise Refused(f"There is no target '{target}'. Did you mean '{exact_name}'?")
    except Refused as error:
        raise Invalid([(place, str(error))]) from None
