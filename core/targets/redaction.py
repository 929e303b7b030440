"""Blanking secrets out of messages."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

Redact: TypeAlias = Callable[[str], str]

_SHORTEST_SECRET = 4
"""Blanking every 'a' in a message would hide the message, and give a password of 'a' away."""


def blanking(secrets: Iterable[str]) -> Redact:
    """Return a function that replaces each of the secrets in a text by `***`."""
    long_enough = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    # The longest goes first, since one secret may contain another.
    long_enough.sort(key=len, reverse=True)

    def redact(text: str) -> str:
        for secret in long_enough:
            text = text.replace(secret, "***")
        return text

    return redact
