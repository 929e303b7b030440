"""These checks apply wherever a target is defined or named."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ..model.definitions.process import Process
from ..model.definitions.target import Target
from ..model.errors import Invalid, Refused
from ..model.names import find
from ..runs.workspace_directory import WorkspaceDirectory

_NO_OPTION_FILE = ("my_cnf", "false")


def prepare_target(
    directory: WorkspaceDirectory, target: Target, previous: Target | None
) -> Target:
    """Check a target, and return it as it is to be stored, with absolute paths.

    A target without a password keeps that of `previous`, but only for the same account. So a stored
    password is never sent to another host, or as another user. The same holds for the values that
    `***` stands for in a web URL. Nor can a guest direct the password in the owner's `~/.my.cnf`.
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
        target = target.replace(password=None)
    read_it_before = (
        previous and previous.account == target.account and _reads_option_file(previous)
    )
    if directory.guest and _reads_option_file(target) and not read_it_before:
        return _without_option_file(target)
    return target


def _reads_option_file(target: Target) -> bool:
    """Tell whether connecting could use the password in the owner's `~/.my.cnf`."""
    address = target.address
    if address.driver.name != "mysql" or target.password or target.password_env:
        return False
    settings = [option for option in address.options if _is_option_file_switch(option[0])]
    return settings != [_NO_OPTION_FILE]


def _without_option_file(target: Target) -> Target:
    """Say in the URL that `~/.my.cnf` is not for it, since a run cannot tell who defined it."""
    address = target.address
    others = [option for option in address.options if not _is_option_file_switch(option[0])]
    return target.replace(url=str(replace(address, options=(*others, _NO_OPTION_FILE))))


def _is_option_file_switch(name: str) -> bool:
    return name.replace("-", "_") == _NO_OPTION_FILE[0]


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
