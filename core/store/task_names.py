"""This module keeps tenants out of the names under which the store lists exports.

An export is named after its package and its tenant. SQL has to look tasks up by name, so the store
has a keyed digest in the tenant's place. Each run has the whole name, encrypted, in its `RunAbout`.
"""

import hmac

from ..archive.key import Key
from ..model.definitions.process import EXPORTS

_BEFORE_TENANT = " tenant "
_DIGEST_LENGTH = 16


def names_tenant(job: str) -> bool:
    """Return whether a PROCESS/TASK is that of an export for one tenant."""
    return job.startswith(f"{EXPORTS}/") and _BEFORE_TENANT in job


def stored_task_name(process: str, name: str, key: Key) -> str:
    """Return the name under which the store lists a task."""
    if not names_tenant(f"{process}/{name}"):
        return name
    package = name.partition(_BEFORE_TENANT)[0]
    digest = hmac.digest(key.derive(b"task name"), name.encode(), "sha256").hex()
    return f"{package}{_BEFORE_TENANT}#{digest[:_DIGEST_LENGTH]}"
