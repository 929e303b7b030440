"""What encrypts: the workspace's key for all that stays in it, and a password for a file that travels."""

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

SIZE = 32
_VERSION = b"\x01"
_NONCE = 12


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(os.urandom(SIZE))

    def derive(self, purpose: bytes) -> bytes:
        return hmac.digest(self.secret, purpose, "sha256")

    @property
    def fingerprint(self) -> str:
        """Tells keys apart and gives none away."""
        return self.derive(b"fingerprint").hex()

    def seal(self, content: bytes, purpose: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return _VERSION + nonce + AESGCM(self.derive(purpose)).encrypt(nonce, content, _VERSION)

    def unseal(self, sealed: bytes, purpose: bytes) -> bytes:
        version, nonce, content = sealed[:1], sealed[1 : 1 + _NONCE], sealed[1 + _NONCE :]
        try:
            return AESGCM(self.derive(purpose)).decrypt(nonce, content, version)
        except (InvalidTag, ValueError):
            raise Refused(
                f"A stored {purpose.decode()} cannot be decrypted: it was altered."
            ) from None


@dataclass(frozen=True)
class Password:
    text: str = field(repr=False)

    @lru_cache(1)  # noqa: B019  An import opens its file more than once.
    def derive(self, salt: bytes) -> bytes:
        """It takes 64 MiB. The cost is fixed by a file's version, so that no file can ask for more."""
        typed = unicodedata.normalize("NFC", self.text).encode(errors="surrogateescape")
        return Scrypt(salt, SIZE, n=2**16, r=8, p=2).derive(typed)
