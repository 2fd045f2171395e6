"""On-disk cache of compiled kernels.

numba keys its cache on one source file, although a kernel embeds the kernels and constants that it
imports from other files. It also loads corrupt entries and raises on a full disk. This module keeps
numba's choice of directory and replaces its file format. It uses numba's internals, which is why
numba's version has an upper bound.
"""

import hashlib
import pickle
import re
import secrets
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

# Parsing every module with ``ast`` would add tens of milliseconds to each start.
_IMPORT_PATTERN = re.compile(rb"(?:from|import) (figureground[\w.]*)(?: import (\([^)]*|.*))?")


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _EntryStore(
            Path(self.cache_path), function.__module__, self._impl.filename_base
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base method imports the whole compiler; cached code needs only the allocator.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _EntryStore:
    """One file per signature of a kernel. There is no shared index, so processes cannot race."""

    def __init__(self, directory: Path, module_name: str, kernel_name: str) -> None:
        self._directory, self._module_name, self._kernel_name = directory, module_name, kernel_name

    def load(self, key: object) -> Any:
        """Return the compiled code for ``key``, or None if its entry is missing or corrupt."""
        with suppress(Exception):
            content = self._get_path(key).read_bytes()
            if content[:4] == _compute_checksum(content[4:]):
                stored_key, code = pickle.loads(content[4:])
                return code if stored_key == key else None
        return None

    def save(self, key: object, code: object) -> None:
        """Write the entry for ``key`` atomically, and delete the directory's stale entries."""
        for entry in self._directory.glob("*.kernel"):
            if _hash_dependencies(entry.name.partition("-")[0]) not in entry.name:
                entry.unlink(missing_ok=True)
        content = dumps((key, code))
        temporary_path = self._directory / f"{secrets.token_hex(6)}.partial"
        try:
            temporary_path.write_bytes(_compute_checksum(content) + content)
            temporary_path.replace(self._get_path(key))
        finally:
            temporary_path.unlink(missing_ok=True)

    def _get_path(self, key: object) -> Path:
        key_hash = hashlib.sha256(f"{self._kernel_name} {key}".encode()).hexdigest()[:16]
        source_hash = _hash_dependencies(self._module_name)
        return self._directory / f"{self._module_name}-{source_hash}-{key_hash}.kernel"


@cache
def _hash_dependencies(module_name: str) -> str:
    """Hash numba's version, a kernel module, and every package module it transitively imports."""
    dependencies, pending = set[str](), {module_name} & _SOURCES.keys()
    while pending:
        dependencies |= pending
        pending = set[str]().union(*map(_find_imports, pending)) - dependencies
    digest = hashlib.sha256(numba.__version__.encode())
    for name in sorted(dependencies):
        digest.update(_SOURCES[name])
    return digest.hexdigest()[:16]


@cache
def _find_imports(module_name: str) -> set[str]:
    """Return the package modules that ``module_name`` imports directly."""
    candidates = set()
    for parent, names in _IMPORT_PATTERN.findall(_SOURCES[module_name]):
        candidates |= {parent, *(parent + b"." + name for name in re.findall(rb"\w+", names))}
    return {name.decode() for name in candidates} & _SOURCES.keys()


def _read_sources(package: Path) -> dict[str, bytes]:
    """Return the source of every module under ``package``, by qualified name."""
    sources = {}
    for path in package.rglob("*.py"):
        parts = *path.parent.parts[len(package.parts) - 1 :], path.stem
        sources[".".join(parts).removesuffix(".__init__")] = path.read_bytes()
    return sources


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


#: Read at import, so that a process that outlives an upgrade cannot cache old code as new.
_SOURCES = _read_sources(Path(__file__).parents[1])
