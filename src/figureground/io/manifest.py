"""Manifests: which input and options produced a result, and the digests of its generated files.

A file whose digest is not in the manifest was edited or added by the user, and is never replaced.
"""

import hashlib
import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

MANIFEST_NAME = "figureground.json"
#: The last release whose manifests have no ``version``.
UNVERSIONED_RELEASE = "0.3.0"
#: Appended to the fingerprint of a result that was computed with the fallback model.
FALLBACK_SUFFIX = " without the backbone"


@dataclass(frozen=True)
class Manifest:
    """The field names are the keys of the stored JSON object."""

    source: str  #: the input, relative to the result's directory where possible
    recipe: str | None  #: the fingerprint of the input and the options, and ``FALLBACK_SUFFIX``
    files: dict[str, list[str]]  #: for each generated file, the digests that it may have
    extras: dict[str, list[str]] = field(default_factory=dict)  #: file names by optional output
    summary: dict[str, Any] = field(default_factory=dict)
    source_digest: str | None = None
    version: str | None = UNVERSIONED_RELEASE  #: None while an update is in progress
    channel_axis: int | None = None  #: the option with which ``source`` was read

    @property
    def fingerprint(self) -> str | None:
        return self.recipe and self.recipe.removesuffix(FALLBACK_SUFFIX)

    def resolve_source(self, directory: Path) -> Path:
        return Path(os.path.normpath(directory / self.source))

    def with_source(self, source: Path, directory: Path) -> Self:
        """Store ``source`` relative to ``directory``, so that both can be moved together."""
        is_same_drive = source.anchor == directory.anchor
        name = os.path.relpath(source, directory) if is_same_drive else str(source)
        return replace(self, source=name)

    def matches_source(self, source: Path, directory: Path) -> bool:
        """Whether the result is for ``source``, under this path or before a move or rename."""
        recorded_source = self.resolve_source(directory)
        if recorded_source == source:
            return True
        try:
            return not recorded_source.exists() and compute_digest(source) == self.source_digest
        except OSError:
            return False

    def is_unmodified(self, path: Path) -> bool:
        digests = self.files.get(path.name)
        return bool(
            digests and (path.is_file() or path.is_dir()) and compute_digest(path) in digests
        )

    def is_edited(self, path: Path) -> bool:
        return path.name in self.files and path.exists() and not self.is_unmodified(path)

    def to_json(self) -> bytes:
        return json.dumps(vars(self), indent=1).encode()


def read_manifest(directory: Path, name: str = MANIFEST_NAME) -> Manifest | None:
    """Return None if the file is missing or is not a valid manifest."""
    try:
        stored = json.loads((directory / name).read_bytes())
    except OSError, ValueError:
        return None
    match stored:
        case {"source": str(), "recipe": str() | None, "files": dict()}:
            manifest = Manifest(
                **{key: stored[key] for key in Manifest.__match_args__ if key in stored}
            )
            is_valid = (
                _is_name_list_map(manifest.files)
                and _is_name_list_map(manifest.extras)
                and isinstance(manifest.summary, dict)
                and isinstance(manifest.channel_axis, int | None)
                and all(name == Path(name).name != ".." for name in manifest.files)
                and {name for names in manifest.extras.values() for name in names}
                <= {*manifest.files}
            )
            return manifest if is_valid else None
    return None


def _is_name_list_map(value: object) -> bool:
    return isinstance(value, dict) and all(
        isinstance(items, list) and all(isinstance(item, str) for item in items)
        for items in value.values()
    )


def compute_digest(content: Path | bytes) -> str:
    """Return the SHA-256 of bytes, of a file, or of a directory's file names and contents."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    if content.is_dir():
        children = sorted(child for child in content.iterdir() if child.name != ".DS_Store")
        return compute_digest(
            repr([(child.name, compute_digest(child)) for child in children]).encode()
        )
    if not content.is_file():  # reading a pipe would block
        raise FileNotFoundError(f"{content}: no such file")
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def iter_numbered_paths(path: Path, suffix: str = "") -> Iterator[Path]:
    """Yield ``path``, ``path-2``, ``path-3`` and so on, each followed by ``suffix``."""
    yield path.with_name(path.name + suffix)
    yield from (path.with_name(f"{path.name}-{number}{suffix}") for number in itertools.count(2))


def get_hidden_sibling(path: Path, suffix: str = "") -> Path:
    """Return a hidden path beside ``path`` whose name has a fixed length."""
    return path.with_name(f".{compute_digest(os.fsencode(path.name))[:16]}{suffix}")


def move_to_backup(path: Path, label: str = "kept") -> Path:
    """Rename ``name.ext`` to the first unused ``name.LABEL-N.ext``, and return that path."""
    candidates = (path.with_stem(f"{path.stem}.{label}-{number}") for number in itertools.count(1))
    return path.rename(next(backup for backup in candidates if not os.path.lexists(backup)))


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on ``path``, and delete the file afterwards."""
    from filelock import FileLock

    with FileLock(path):
        try:
            yield
        finally:
            with suppress(OSError):  # a waiting process detects the deletion and creates a new file
                path.unlink()
