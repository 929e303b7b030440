"""Files that a person asks for."""

import os
from pathlib import Path

from ..model.errors import Invalid
from .service import Service


class FileService(Service):
    def save_text(self, path: Path, text: str) -> Path:
        """Private to its owner, and never over an existing file."""
        path = path.expanduser().absolute()
        try:
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise Invalid([("file", f"cannot write {path}: {error.strerror}")]) from None
        return path
