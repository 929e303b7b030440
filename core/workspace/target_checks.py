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
    """As it is to be stored. A stored password is never sent to another host or as another user."""
    target = target.anchored(directory.exchange if directory.guest else Path.cwd())
    address = target.address
    if directory.guest:
        for name in set(address.files) - set(previous.address.files if previous else ()):
            directory.outside(Path(name).absolute())
    if address.driver.port is None and directory.owns(Path(address.database)):
        raise Invalid(
            [
                (
                    "url",
                    f"target '{target.name}' is one of the workspace's own files, which cannot be a target",
                )
            ]
        )
    if target.password is None and previous and previous.account == target.account:
        target = target.replace(password=previous.password)
    return target if target.password and not target.password_env else target.replace(password=None)


def require_targets(process: Process, targets: Collection[str]) -> None:
    for task in process.tasks.values():
        for target in task.targets:
            require_target(target, targets, f"{process.name}/{task.name}")


def require_target(target: str, targets: Collection[str], place: str) -> None:
    try:
        if (meant := find(target, targets, "target")) != target:
            raise Refused(f"There is no target '{target}'. Did you mean '{meant}'?")
    except Refused as error:
        raise Invalid([(place, str(error))]) from None
