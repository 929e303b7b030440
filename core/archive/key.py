"""The secrets that Besom encrypts with.

The workspace's key encrypts all that stays in the workspace. A password encrypts a file that
travels, such as a package.
"""

import hmac
import os
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from ..model.errors import Refused

KEY_BYTES = 32
"""A key has this many bytes."""
NONCE_BYTES = 12
_SEAL_VERSION = b"\x01"


@dataclass(frozen=True)
class Key:
    """A workspace's secret key. It never encrypts directly: each purpose derives a key from it."""

    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(os.urandom(KEY_BYTES))

    def derive(self, purpose: bytes) -> bytes:
        """Return the key for one purpose. It reveals neither the secret nor other derived keys."""
        return hmac.digest(self.secret, purpose, "sha256")

    @property
    def fingerprint(self) -> str:
        """This text tells one key from another, and reveals nothing about the secret."""
        return self.derive(b"fingerprint").hex()

    def seal(self, content: bytes, purpose: bytes) -> bytes:
        """Encrypt and authenticate a small value. Return a version byte, a nonce and the result."""
        nonce = os.urandom(NONCE_BYTES)
        ciphertext = _cipher(self, purpose).encrypt(nonce, content, _SEAL_VERSION)
        return _SEAL_VERSION + nonce + ciphertext

    def unseal(self, sealed: bytes, purpose: bytes) -> bytes:
        """Decrypt what `seal` returned for the same purpose. Refuse a value that was altered."""
        version = sealed[:1]
        nonce = sealed[1 : 1 + NONCE_BYTES]
        ciphertext = sealed[1 + NONCE_BYTES :]
        try:
            return _cipher(self, purpose).decrypt(nonce, ciphertext, version)
        except (InvalidTag, ValueError):
            raise Refused(
                f"A stored {purpose.decode()} cannot be decrypted: it was altered."
            ) from None


@lru_cache(16)
def _cipher(key: Key, purpose: bytes) -> AESGCM:
    """Return the cipher for one purpose. Setting it up takes longer than a small value does."""
    return AESGCM(key.derive(purpose))


@dataclass(frozen=True)
class Password:
    """A password that a user chose for a file that leaves the workspace."""

    text: str = field(repr=False)

    # Deriving is slow on purpose, and an import opens its file more than once.
    @lru_cache(1)  # noqa: B019
    def derive(self, salt: bytes) -> bytes:
        """Return the key for the file with that salt. This takes 64 MiB of memory.

        The cost is fixed by the format's version and not stored in the file, so that no file can
        ask for more.
        """
        normalized = unicodedata.normalize("NFC", self.text).encode(errors="surrogateescape")
        return Scrypt(salt, KEY_BYTES, n=2**16, r=8, p=2).derive(normalized)
