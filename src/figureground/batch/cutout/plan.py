"""Find the inputs of a cut-out batch and the candidate names of their outputs."""

from collections import Counter
from pathlib import Path

from figureground.batch.cutout.options import CutoutOptions
from figureground.batch.cutout.store import Destination, read_cutout_manifest
from figureground.batch.discovery import Inputs, find_inputs
from figureground.batch.layout import list_output_stems

_IMAGE_SUFFIXES = ".png", ".webp", ".jpg", ".jpeg"


def plan_cutouts(
    patterns: list[Path], output_directory: Path, options: CutoutOptions
) -> tuple[Inputs, list[Destination]]:
    if output_directory.suffix.lower() in _IMAGE_SUFFIXES and not output_directory.is_dir():
        raise ValueError(
            f"output must be a directory, in which each cut-out gets its input's name; "
            f"got {output_directory}"
        )
    inputs = find_inputs(patterns, output_directory)
    # An input directory may contain the earlier cut-outs of its own images.
    for path in [
        path for path in (*inputs.images, *inputs.skipped) if _get_source(path) in inputs.images
    ]:
        inputs.images.pop(path, None)
        inputs.skipped.pop(path, None)
    if (
        isinstance(options.background, Path)
        and inputs.images.get(options.background) in inputs.named_directories
    ):
        del inputs.images[options.background]
        inputs.skipped[options.background] = "it is the background image"

    def find_foreign_source(stem: Path, source: Path) -> Path | None:
        manifest = read_cutout_manifest(stem.with_name(stem.name + options.suffix))
        if manifest and not manifest.matches_source(source, stem.parent):
            return manifest.resolve_source(stem.parent)
        return None

    stems = list_output_stems(inputs, find_foreign_source)
    stem_counts = Counter(str(candidates[0]).casefold() for candidates in stems.values())
    return inputs, [
        Destination(
            source, candidates, options.suffix, stem_counts[str(candidates[0]).casefold()] > 1
        )
        for source, candidates in stems.items()
    ]


def _get_source(path: Path) -> Path | None:
    """Return the input that ``path`` was cut out of, if it is a cut-out."""
    manifest = read_cutout_manifest(path)
    return (
        manifest.resolve_source(path.parent) if manifest and path.name in manifest.files else None
    )
