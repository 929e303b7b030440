"""Check that a SQLite file can be written."""

import os
from pathlib import Path

from ...model.errors import TargetError
from ..base.rights import Rights


class SQLiteRights(Rights):
    """SQLite has no accounts, so the permissions of the file system are all that counts."""

    def check_writable(self) -> None:
        file = Path(self.connection.target.address.database)
        for path in (file, file.resolve().parent):  # The journal goes beside the file.
            if not os.access(path, os.W_OK):
                raise TargetError(f"There is no permission to write {path}.")
