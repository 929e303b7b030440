"""Changing a test's MySQL or MariaDB server for a while."""

from contextlib import contextmanager


@contextmanager
def global_setting(db, name, value):
    (previous,) = db.column(f"SELECT @@GLOBAL.{name}")
    db.run(f"SET GLOBAL {name} = {value!r}")
    try:
        yield
    finally:
        db.run(f"SET GLOBAL {name} = {previous!r}")
