"""Cache files, which are used only if they are whole and were made from the same ingredients.

A file starts with a hash of the rest and of the ingredients. So one that a full disk, a killed process or
a race of two writers has spoilt counts as absent, and no lock is needed.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

_SEAL_BYTES = sha256().digest_size


def read_sealed(path: Path, ingredients: object) -> bytes | None:
    try:
        sealed = path.read_bytes()
    except OSError:
        return None
    seal, payload = sealed[:_SEAL_BYTES], sealed[_SEAL_BYTES:]
    return payload if seal == _seal(ingredients, payload) else None


def write_sealed(path: Path, ingredients: object, payload: bytes) -> None:
    """Does nothing where the file cannot be written."""
    with suppress(OSError):
        path.write_bytes(_seal(ingredients, payload) + payload)


def _seal(ingredients: object, payload: bytes) -> bytes:
    return sha256(repr(ingredients).encode() + payload).digest()
