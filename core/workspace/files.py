"""This service reads and writes the files that a person names, and a guest's exchange folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..model.definitions.package import TO_OUTPUT
from ..model.errors import Invalid, Refused
from ..runs.workspace_directory import WorkspaceDirectory
from ..targets.base.replacing import replacing
from .service import ANY, EDIT, RUN, TARGETS, Service, needs

_MAX_TEXT_CHARACTERS = 20_000


@contextmanager
def _translate_os_errors(verb: str, path: Path) -> Iterator[None]:
    """Turn an `OSError` into a refusal, unless it only means that a pipe's reader has left."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Invalid([("file", f"cannot {verb} {path}: {error.strerror}")]) from None


def resolve_output(directory: WorkspaceDirectory, file: str, output: int | None) -> str:
    """Return where an export is to be written: an absolute path, or `-` for standard output.

    `output` is the descriptor that `-` stands for. It has to be given with `-`, and only then.
    """
    if (file == TO_OUTPUT) != (output is not None):
        raise Invalid([("file", "give the name of a file")])
    if file == TO_OUTPUT:
        return file
    return str(directory.user_file(file))


class FileService(Service):
    """This service handles files outside the store. A guest reaches only their exchange folder."""

    @needs(*ANY)
    def save_text(self, name: str, text: str) -> Path:
        """Write a file that only its owner can read, and return its path. Never overwrite one."""
        path = self._directory.user_file(name)
        with _translate_os_errors("write", path):
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
        return path

    @needs(*ANY)
    def read_text(self, name: str) -> str:
        """Return the start of a text file, which is enough for an SSH key."""
        path = self._directory.user_file(name)
        with (
            _translate_os_errors("read", path),
            path.open(encoding="utf-8", errors="replace") as file,
        ):
            return file.read(_MAX_TEXT_CHARACTERS)

    def _exchange_path(self, name: str) -> Path:
        """Return the path of a file in the guest's exchange folder. The owner has none."""
        if not self._directory.guest:
            raise Refused(
                "An exchange folder is for people who come in with --as. You can use any file."
            )
        return self._directory.user_file(name)

    @needs(*ANY)
    def list_files(self) -> dict[str, int]:
        """Return the name and the size in bytes of each file in the exchange folder."""
        return {
            path.name: path.lstat().st_size for path in sorted(self._exchange_path(".").iterdir())
        }

    @needs(RUN, EDIT, TARGETS)
    def put(self, name: str, content: BinaryIO) -> None:
        """Create or replace a file in the exchange folder."""
        path = self._exchange_path(name)
        if path.is_dir() or not path.parent.is_dir():
            raise Invalid([("file", "give the name of a file, with no folder")])
        with replacing(path, 0o600) as file:
            shutil.copyfileobj(content, file)

    @needs(*ANY)
    def get(self, name: str, into: BinaryIO) -> None:
        """Copy a file from the exchange folder into a stream."""
        path = self._exchange_path(name)
        with _translate_os_errors("read", path), path.open("rb") as file:
            shutil.copyfileobj(file, into)

    @needs(*ANY)
    def remove(self, name: str) -> None:
        """Remove a file from the exchange folder."""
        path = self._exchange_path(name)
        with _translate_os_errors("remove", path):
            path.unlink()
