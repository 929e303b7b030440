"""The column types that encrypt their values under the workspace's key.

Every column that can hold a value from a filter or from a row has one of these types, so the code
that reads and writes the store never sees the encryption. SQL cannot search such a column.

A sealed value is text: a prefix, and then the Base64 of the encrypted JSON. A value without the
prefix is read as it is, since release 0.1.0 wrote such values. `sealing.py` encrypts them.
"""

import base64
import json
from typing import Any
from weakref import WeakKeyDictionary

from sqlalchemy import JSON, Dialect, Engine, Text, TypeDecorator

from ..archive.key import Key
from .task_names import names_tenant

_PREFIX = "sealed:"
_PURPOSE = b"value"
_keys: WeakKeyDictionary[Dialect, Key] = WeakKeyDictionary()
"""The key of each open store. A column type is told only the dialect, and no engines share one."""


def use_key(engine: Engine, key: Key) -> None:
    """Have the sealed columns of this engine's store use the key."""
    _keys[engine.dialect] = key


def seal(value: Any, key: Key) -> str:
    """Encrypt a JSON value into one line of text."""
    return _PREFIX + base64.b64encode(key.seal(json.dumps(value).encode(), _PURPOSE)).decode()


def is_sealed(stored: Any) -> bool:
    """Return whether `seal` made this value."""
    return isinstance(stored, str) and stored.startswith(_PREFIX)


def unseal(stored: str, key: Key) -> Any:
    """Decrypt what `seal` returned. Refuse a value that was altered."""
    try:
        sealed = base64.b64decode(stored.removeprefix(_PREFIX))
    except ValueError:
        sealed = b""  # The key refuses this, as it does any other damage.
    return json.loads(key.unseal(sealed, _PURPOSE).decode())


class Sealed(TypeDecorator[Any]):
    """The base of the column types that encrypt. NULL stays NULL."""

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else seal(value, _keys[dialect])

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return unseal(value, _keys[dialect]) if is_sealed(value) else value


class SealedDocument(Sealed):
    """A JSON document, which is stored encrypted."""

    impl = JSON(none_as_null=True)
    cache_ok = True


class SealedText(Sealed):
    """A text, which is stored encrypted."""

    impl = Text
    cache_ok = True


class SealedIfTenant(Sealed):
    """A name that is encrypted only if it names a tenant, so that SQL can look up all others."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        if names_tenant(value) or is_sealed(value):
            return super().process_bind_param(value, dialect)
        return value
