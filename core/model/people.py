"""Permissions, and the record of who did what."""

import re
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from .base import Model
from .errors import Refused

SCHEDULER = "scheduler"
"""The name that stands in place of a person's for the runs that the scheduler starts."""


class Permission(StrEnum):
    """What a person may do in a workspace. `MEANINGS` describes each permission."""

    READ = "execution_read"
    RUN = "execution_full"
    EDIT = "editing"
    TARGETS = "predef_target_management"
    ADMINISTER = "administration"


ALL_PERMISSIONS = frozenset(Permission)
MEANINGS = {
    Permission.READ: "see runs, logs, plans and notices, without sample rows",
    Permission.RUN: "also run, stop, decide, undo, export and import data",
    Permission.EDIT: "edit and activate processes and packages",
    Permission.TARGETS: "edit targets, include them in an export, and name environment variables",
    Permission.ADMINISTER: "all of these, and people, settings and the audit log",
}


def with_implied_permissions(granted: Iterable[Permission]) -> frozenset[Permission]:
    """Return the granted permissions together with those that they include."""
    permissions = frozenset(granted)
    if Permission.ADMINISTER in permissions:
        return ALL_PERMISSIONS
    if Permission.RUN in permissions:
        return permissions | {Permission.READ}
    return permissions


def check_person_name(name: str) -> str:
    """Return a person's name, or raise `Refused` if it is not safe to use.

    The name is used for a folder, and in the forced command of an SSH key.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}", name):
        raise Refused(
            "A person's name is up to 64 letters, digits, dots, '_', '@' or '-',"
            " and starts with a letter or digit."
        )
    return name


class Person(Model):
    """Someone who may use a workspace, and the permissions that they were granted."""

    name: str
    permissions: tuple[Permission, ...]


class Event(Model):
    """A line of the audit log."""

    id: int
    at: datetime
    person: str
    action: str
    subject: str
    detail: str = ""
