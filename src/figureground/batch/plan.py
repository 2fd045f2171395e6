"""Assign a result directory to each image of a segmentation batch."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from figureground.batch.discovery import Inputs, find_inputs
from figureground.batch.layout import list_output_stems
from figureground.io.images.formats import is_zarr
from figureground.io.manifest import iter_numbered_paths, read_manifest
from figureground.io.result_directory import has_result_for, is_usable_for

#: A TIFF larger than this may be a slide.
_SLIDE_BYTES = 2**25
#: The assumed cost of a slide, in photos. It has enough tiles for every core.
_PHOTOS_PER_SLIDE = 256


@dataclass(frozen=True)
class Plan:
    inputs: Inputs
    result_directories: dict[Path, Path]  #: by input image

    def estimate_workload(self, force_tiling: bool) -> int:
        """Return the cost of the batch, in photos."""
        return sum(
            _PHOTOS_PER_SLIDE if force_tiling or _is_possible_slide(source) else 1
            for source in self.result_directories
        )


def plan_batch(patterns: list[Path], output_directory: Path) -> Plan:
    """Give each image the directory of its earlier result, or else an unused directory."""
    inputs = find_inputs(patterns, output_directory)
    stems = list_output_stems(inputs, _find_foreign_source)
    directories: dict[Path, Path] = {}
    reserved: set[str] = set()

    def assign_directory(source: Path, directory: Path) -> None:
        directories[source] = directory
        reserved.add(str(directory).casefold())

    for source, candidates in stems.items():
        for stem in candidates:
            for directory in itertools.takewhile(os.path.lexists, iter_numbered_paths(stem)):
                is_available = (
                    source not in directories and str(directory).casefold() not in reserved
                )
                if is_available and has_result_for(directory, source):
                    assign_directory(source, directory)
    reserved.update(
        str(parent).casefold() for stem, *_ in stems.values() for parent in stem.parents
    )
    for source, (stem, *_) in stems.items():
        if source not in directories:
            free = (
                path for path in iter_numbered_paths(stem) if str(path).casefold() not in reserved
            )
            assign_directory(source, next(path for path in free if is_usable_for(path, source)))
    return Plan(inputs, {source: directories[source] for source in stems})


def _find_foreign_source(directory: Path, source: Path) -> Path | None:
    manifest = read_manifest(directory)
    if manifest and not manifest.matches_source(source, directory):
        return manifest.resolve_source(directory)
    return None


def _is_possible_slide(path: Path) -> bool:
    is_tiff = path.suffix.lower() in (".tif", ".tiff", ".btf", ".svs") and os.path.isfile(path)
    return os.path.getsize(path) > _SLIDE_BYTES if is_tiff else is_zarr(path)
