"""Files that a person asks for, and a guest's exchange folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..model.errors import Invalid, Refused
from ..targets.base.replacing import replacing
from .service import ANY, EDIT, RUN, TARGETS, Service, needs


@contextmanager
def _errors(doing: str, path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Invalid([("file", f"cannot {doing} {path}: {error.strerror}")]) from None


class FileService(Service):
    @needs(*ANY)
    def save_text(self, name: str, text: str) -> Path:
        """Private to its owner, and never over an existing file."""
        path = self._directory.outside(name)
        with (
            _errors("write", path),
            os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file,
        ):
            file.write(text.encode())
        return path

    @needs(*ANY)
    def read_text(self, name: str) -> str:
        """Its start, which is enough for a key."""
        with (
            _errors("read", path := self._directory.outside(name)),
            path.open(errors="replace") as file,
        ):
            return file.read(20_000)

    def _exchanged(self, name: str) -> Path:
        if not self._directory.guest:
            raise Refused(
                "An exchange folder is for people who come in with --as. You can use any file."
            )
        return self._directory.outside(name)

    @needs(*ANY)
    def listed(self) -> dict[str, int]:
        """With their bytes."""
        return {path.name: path.lstat().st_size for path in sorted(self._exchanged(".").iterdir())}

    @needs(RUN, EDIT, TARGETS)
    def put(self, name: str, content: BinaryIO) -> None:
        if (path := self._exchanged(name)).is_dir() or not path.parent.is_dir():
            raise Invalid([("file", "give the name of a file, with no folder")])
        with replacing(path, 0o600) as file:
            shutil.copyfileobj(content, file)

    @needs(*ANY)
    def get(self, name: str, into: BinaryIO) -> None:
        with _errors("read", path := self._exchanged(name)), path.open("rb") as file:
            shutil.copyfileobj(file, into)

    @needs(*ANY)
    def remove(self, name: str) -> None:
        with _errors("remove", path := self._exchanged(name)):
            path.unlink()
