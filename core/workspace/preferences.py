"""What a front end remembers for a person: the theme, and edits that were not saved."""

from typing import Any

from ..store.store import put_setting, setting
from .service import ANY, Service, needs


class PreferenceService(Service):
    @needs(*ANY)
    def get(self, key: str) -> Any:
        with self._reading() as store:
            return setting(store.connection, f"{store.person}/{key}")

    @needs(*ANY)
    def put(self, key: str, value: Any) -> None:
        """None forgets it."""
        with self._writing() as store:
            put_setting(store.connection, f"{store.person}/{key}", value)
