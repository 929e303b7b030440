"""What the fixtures of released formats share with the script that writes them."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from .databases import Db

RELEASES = Path(__file__).parents[1] / "data" / "released"
FILE_PASSWORD = "file-pässword"
TARGET_PASSWORD = "target-password"

HOME = Path("/tmp/besom-release-fixture")
"""Where a fixture's workspace and SQLite files lay when they were written, and are put again.

Undo archives and a route's transmitted keys name a SQLite database by its real path, inside
encrypted files. A user can redirect an undo, but a route that is pointed at another path starts
afresh, by design. So the tests do what an upgrade does: they leave everything where it was.
"""


@contextmanager
def at_home():
    """Give the caller an empty `HOME`. Tests that run side by side take turns."""
    lock = os.open(HOME.with_suffix(".lock"), os.O_RDONLY | os.O_CREAT, 0o444)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if HOME.exists():  # A test was killed.
            shutil.rmtree(HOME)
        HOME.mkdir(mode=0o700)
        try:
            yield
        finally:
            shutil.rmtree(HOME)
    finally:
        os.close(lock)


def sqlite_db(name):
    """Create the empty SQLite database of the fixture's target `name`."""
    return Db("sqlite", folder=HOME, name=name)
