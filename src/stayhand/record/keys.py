"""Private keys, each in an owner-only file under the user's home."""

from __future__ import annotations

import json
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from stayhand.core.errors import RefusedError
from stayhand.core.hashes import blake2b
from stayhand.core.places import write_private
from stayhand.record.actors import agent_name

PASSPHRASE = "STAYHAND_KEY_PASSPHRASE"
_typed: list[str] = []


def remember_passphrase(passphrase: str) -> None:
    """Keep a passphrase that was typed at a prompt, without showing it to child processes."""
    _typed[:] = [passphrase]


def passphrase() -> str | None:
    return _typed[0] if _typed else os.environ.get(PASSPHRASE) or None


def user_name() -> str:
    """The name that a new person's key gets."""
    names = (os.environ.get(variable) for variable in ("STAYHAND_USER", "LOGNAME", "USER", "USERNAME"))
    return agent_name(next(filter(None, names), "owner"))


class Key:
    """A key as its file has it. The private half is unlocked on first use."""

    def __init__(self, data: dict[str, str]) -> None:
        self.data = data
        self.name: str = data["name"]
        self.public: str = data["public"]
        self.protected = "sealed" in data
        self._private: Ed25519PrivateKey | None = None
        if not self.protected:
            self.private()

    @classmethod
    def make(cls, name: str, seed: bytes | None = None) -> Key:
        seed = seed or os.urandom(32)
        public = Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
        return cls({"name": name, "public": public.hex(), "private": seed.hex()})

    @property
    def locked(self) -> bool:
        return self._private is None and passphrase() is None

    def private(self) -> Ed25519PrivateKey:
        if self._private is None:
            seed = self._unseal() if self.protected else bytes.fromhex(self.data["private"])
            private = Ed25519PrivateKey.from_private_bytes(seed)
            if private.public_key().public_bytes_raw().hex() != self.public:
                raise ValueError("the halves of the key do not match")
            self._private = private
        return self._private

    def serve_key(self) -> Key:
        """The key of this person's `serve`. It is derived, so no file lets an agent round the passphrase."""
        seed = blake2b(b"stayhand serve key", key=self.private().private_bytes_raw(), digest_size=32)
        return Key.make(f"serve.{self.name}"[:64], seed.digest())

    def sealed(self, words: str) -> Key:
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        salt, nonce = os.urandom(16), os.urandom(12)
        box = ChaCha20Poly1305(_stretch(words, salt)).encrypt(nonce, self.private().private_bytes_raw(), None)
        return Key({"name": self.name, "public": self.public, "sealed": (salt + nonce + box).hex()})

    def _unseal(self) -> bytes:
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

        if (words := passphrase()) is None:
            raise is_protected()
        try:
            raw = bytes.fromhex(self.data["sealed"])
            return ChaCha20Poly1305(_stretch(words, raw[:16])).decrypt(raw[16:28], raw[28:], None)
        except (InvalidTag, ValueError):
            raise RefusedError(
                "WRONG_PASSPHRASE",
                f"That passphrase does not open the key of {self.name}. Check {PASSPHRASE}.",
            ) from None


def _stretch(words: str, salt: bytes) -> bytes:
    from hashlib import scrypt

    return scrypt(os.fsencode(words), salt=salt, n=2**16, r=8, p=1, maxmem=2**27, dklen=32)


def is_protected() -> RefusedError:
    return RefusedError(
        "KEY_IS_PROTECTED", f"The key has a passphrase, and none is set. Use a terminal, or set {PASSPHRASE}."
    )


class Keyring:
    """The keys on this machine or, with no home, in memory. An agent of None means the person."""

    def __init__(self, home: str | None) -> None:
        self._folder = os.path.join(home, "keys") if home else None
        self._memory: dict[str | None, Key] = {}

    def path(self, agent: str | None = None) -> str:
        return os.path.join(self._folder or "", *(("agents", f"{agent}.json") if agent else ("person.json",)))

    def find(self, agent: str | None = None) -> Key | None:
        if self._folder is None:
            return self._memory.get(agent)
        try:
            with open(self.path(agent), "rb") as file:
                return Key(json.load(file))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            raise RefusedError(
                "KEY_DAMAGED",
                f"The key {self.path(agent)} cannot be read. Restore it, and check who owns it.",
            ) from None

    def ensure(self, agent: str | None = None) -> Key:
        """The key, made if it is missing. Of several processes that race, all get the winner's."""
        if key := self.find(agent):
            return key
        key = Key.make(agent or user_name())
        self.save(key, agent)
        return self.find(agent) or key

    def save(self, key: Key, agent: str | None = None, *, replace: bool = False) -> None:
        if self._folder is None:
            self._memory[agent] = key
            return
        try:
            write_private(self.path(agent), json.dumps(key.data).encode(), replace=replace)
        except OSError as error:
            raise RefusedError(
                "KEY_DAMAGED",
                f"Cannot write the key {self.path(agent)}: {error.strerror}. "
                "Set STAYHAND_HOME to a folder that you can write to.",
            ) from None

    def holds_agent_keys(self) -> bool:
        return self._folder is not None and os.path.isdir(os.path.join(self._folder, "agents"))
