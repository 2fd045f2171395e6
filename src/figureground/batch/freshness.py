"""Decide whether a stored result is up to date."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figureground.io.images.formats import is_zarr
from figureground.io.manifest import FALLBACK_SUFFIX, UNVERSIONED_RELEASE, Manifest, compute_digest
from figureground.models import download
from figureground.runtime.version import __version__


@dataclass(frozen=True)
class Request:
    """An input image and the fingerprint of its content and options."""

    source: Path
    source_digest: str
    fingerprint: str

    def get_recipe(self, used_fallback: bool) -> str:
        return self.fingerprint + (FALLBACK_SUFFIX if used_fallback else "")

    def is_satisfied_by(self, manifest: Manifest) -> bool:
        """A fallback result is up to date only while the backbone is unavailable."""
        if (manifest.fingerprint, manifest.version) != (self.fingerprint, __version__):
            return False
        return manifest.recipe == self.fingerprint or not download.is_available()

    def build_manifest(
        self, files: dict[str, Any], extras: dict[str, list[str]], summary: dict[str, Any]
    ) -> Manifest:
        """``files`` holds bytes or paths. ``summary["fallback"]`` is set if a fallback ran."""
        return Manifest(
            source=str(self.source),
            recipe=self.get_recipe(bool(summary.get("fallback"))),
            files={name: [compute_digest(content)] for name, content in files.items()},
            extras=extras,
            summary=summary,
            source_digest=self.source_digest,
            version=__version__,
        )


def build_request(source: Path, options: dict[str, Any]) -> Request:
    """Hash ``source`` and ``options``. An option that is a path is hashed by its content."""
    source_digest = compute_digest(source)
    # The constant keeps the fingerprints in unversioned manifests comparable with new ones.
    components = {"version": UNVERSIONED_RELEASE, "source": source_digest}
    for name, value in options.items():
        if isinstance(value, Path) and not value.is_file() and not is_zarr(value):
            raise FileNotFoundError(f"{value}: no such file")
        components[name] = compute_digest(value) if isinstance(value, Path) else value
    return Request(source, source_digest, compute_digest(repr(components).encode()))
