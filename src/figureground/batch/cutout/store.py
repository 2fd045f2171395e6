"""Choose the file name of a cut-out and write it, replacing only an unmodified earlier cut-out.

Each cut-out has a manifest in a hidden directory beside it, so that workers are independent.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from figureground.batch.freshness import Request
from figureground.io.manifest import (
    Manifest,
    compute_digest,
    iter_numbered_paths,
    lock_file,
    read_manifest,
)
from figureground.runtime.atomic import write_atomically

_MANIFEST_DIRECTORY = ".figureground"


@dataclass(frozen=True)
class Destination:
    """The candidate paths for one input's cut-out."""

    source: Path
    stems: list[Path]  #: the output path without a suffix, then those that earlier runs used
    suffix: str
    is_stem_shared: bool  #: whether another input has the same stem, as a.jpg and a.png do

    def iter_candidates(self, stem: Path) -> Iterator[Path]:
        """Yield ``a.png``, ``a-jpg.png``, ``a-jpg-2.png`` and so on, for the input ``a.jpg``."""
        yield stem.with_name(stem.name + self.suffix)
        extension = self.source.suffix.removeprefix(".").lower() or "cutout"
        yield from iter_numbered_paths(stem.with_name(f"{stem.name}-{extension}"), self.suffix)

    def list_earlier_results(self) -> list[tuple[Path, Manifest]]:
        """Return the paths, with their manifests, that earlier runs assigned to the input."""
        results = []
        for stem in self.stems:
            for index, path in enumerate(self.iter_candidates(stem)):
                manifest = read_cutout_manifest(path)
                if manifest and manifest.matches_source(self.source, path.parent):
                    results.append((path, manifest))
                elif index > 0 and not manifest and not os.path.lexists(path):
                    break
        return results


def read_cutout_manifest(path: Path) -> Manifest | None:
    manifest_path = _get_manifest_path(path)
    return read_manifest(manifest_path.parent, manifest_path.name)


def find_reusable_cutout(
    destination: Destination, request: Request
) -> tuple[Path, Manifest] | None:
    """Return an earlier result of ``request`` that is up to date, or that the user edited."""
    for path, manifest in destination.list_earlier_results():
        if manifest.fingerprint != request.fingerprint:
            continue
        is_complete = not manifest.files or path.exists()
        if (is_complete and request.is_satisfied_by(manifest)) or manifest.is_edited(path):
            if manifest.resolve_source(path.parent) != destination.source:  # the input was moved
                _write_manifest(path, manifest.with_source(destination.source, path.parent))
            return path, manifest
    return None


def publish_cutout(
    destination: Destination, manifest: Manifest, content: bytes | None, background: Path | None
) -> tuple[Path, Manifest, list[str]]:
    """Write ``content``, or nothing if it is None. Return the path, the manifest and any notes.

    ``background`` is an input too, so it is never replaced even if an earlier run wrote it.
    """
    manifest_directory = destination.stems[0].parent / _MANIFEST_DIRECTORY
    manifest_directory.mkdir(parents=True, exist_ok=True)
    with lock_file(manifest_directory / ".lock"):
        path, previous, notes = _choose_path(destination, background)
        digests = [] if content is None else [compute_digest(content)]
        manifest = manifest.with_source(destination.source, path.parent)
        # If the write is interrupted, this manifest accepts both files and is never up to date.
        previous_digests = previous.files.get(path.name, []) if previous else []
        _write_manifest(
            path, replace(manifest, version=None, files={path.name: previous_digests + digests})
        )
        if content is not None:
            write_atomically(path, content)
        elif path.exists():
            path.unlink()
            notes.append(f"removed {path}, which showed an earlier result")
        manifest = replace(manifest, files={path.name: digests} if digests else {})
        _write_manifest(path, manifest)
    return path, manifest, notes


def _choose_path(
    destination: Destination, background: Path | None
) -> tuple[Path, Manifest | None, list[str]]:
    earlier_results = destination.list_earlier_results()
    for path, manifest in earlier_results:
        if not os.path.lexists(path) or (
            manifest.is_unmodified(path) and path.resolve() != background
        ):
            return path, manifest, []
    candidates = destination.iter_candidates(destination.stems[0])
    default_path = next(candidates)
    if not destination.is_stem_shared and _is_unused(default_path):
        return default_path, None, []
    path = next(filter(_is_unused, candidates))
    notes = [
        f"kept the edited {edited}, and used the name {path.name}"
        for edited, _ in earlier_results[-1:]
    ]
    return path, None, notes


def _is_unused(path: Path) -> bool:
    """A name stays reserved for an existing input even if its cut-out is absent."""
    manifest = read_cutout_manifest(path)
    return not os.path.lexists(path) and not (
        manifest and manifest.resolve_source(path.parent).exists()
    )


def _get_manifest_path(path: Path) -> Path:
    """Names that differ only in case share a manifest, so they collide on every file system."""
    key = compute_digest(os.fsencode(path.name.casefold()))[:32]
    return path.parent / _MANIFEST_DIRECTORY / f"{key}.json"


def _write_manifest(path: Path, manifest: Manifest) -> None:
    write_atomically(_get_manifest_path(path), manifest.to_json())
