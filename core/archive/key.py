"""The workspace's key, which encrypts passwords, samples and undo archives."""

import hmac
import os
from dataclasses import dataclass, field
from typing import Self

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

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
            raise Refused(f"A stored {purpose.decode()} cannot be decrypted: it was altered.") from None
