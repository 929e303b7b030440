"""This service remembers things for a front end: the theme, and edits that were not saved."""

from typing import Any

from ..store.store import put_sealed_setting, sealed_setting
from .service import ANY, Service, needs


class PreferenceService(Service):
    """Each person has their own preferences, stored by key. Unsaved edits may hold a filter."""

    @needs(*ANY)
    def get(self, key: str) -> Any:
        """Return the caller's value for a key, or None if there is none."""
        with self._reading() as store:
            return sealed_setting(store.connection, f"{store.person}/{key}")

    @needs(*ANY)
    def put(self, key: str, value: Any) -> None:
        """Store the caller's value for a key. The value None removes the key."""
        with self._writing() as store:
            put_sealed_setting(store.connection, f"{store.person}/{key}", value)
