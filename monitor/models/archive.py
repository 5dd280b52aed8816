"""A model file is a zip of one JSON manifest and arrays of numbers. Reading it runs no code."""

import hashlib
import io
import os
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np

from monitor.arrays import Parts
from monitor.errors import MonitorError
from monitor.unpacking import most_unpacked

LARGEST_UNPACKED = 1 << 30

_MANIFEST = "manifest.json"


def pack(manifest: bytes, parts: Parts, compress: bool = True) -> bytes:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        # A ZipInfo carries a fixed date, so that equal models give equal files.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest, method)
        for name, array in parts.items():
            member = io.BytesIO()
            np.save(member, array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), method)
    return packed.getvalue()


def write(path: str | os.PathLike[str], data: bytes, mode: int = 0o666) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    target = Path(path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.touch(mode)
            draft.write_bytes(data)
            draft.replace(target)
    except OSError as error:
        raise MonitorError(f"{path}: cannot be written: {error.strerror}.") from None


def unpack(data: bytes) -> tuple[bytes, Parts]:
    """Raises ValueError for anything but a whole archive. Each member's checksum is checked as it is read."""
    most = min(most_unpacked(len(data)), LARGEST_UNPACKED)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(archive.getinfo(name).file_size for name in archive.namelist()) > most:
                raise ValueError(f"it unpacks to more than {most:,} bytes")
            manifest = _read(archive, _MANIFEST)
            parts = {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(_read(archive, name)), allow_pickle=False
                )
                for name in archive.namelist()
                if name != _MANIFEST
            }
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError, MemoryError) as error:
        raise ValueError("it is not a whole archive") from error
    if not all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in parts.values()):
        raise ValueError("it holds a value that is not a number")
    return manifest, parts


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the declared size. `ZipFile.read`, bzip2 and LZMA would not stop there."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is packed by another method")
    with archive.open(member) as file:
        return file.read(member.file_size)


def is_replaceable(path: Path) -> bool:
    """Whether a file is empty or begins as a model file does, even if the rest is damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)
    return not start or (start.startswith(b"PK") and _MANIFEST.encode() in start)


def fingerprint(manifest: bytes, parts: Parts) -> str:
    """A name for the contents that does not depend on how they were compressed."""
    digest = hashlib.sha256(manifest)
    for name in sorted(parts):
        digest.update(name.encode() + parts[name].tobytes())
    return digest.hexdigest()[:12]
