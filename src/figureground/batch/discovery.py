"""Find the images in the paths that the user named."""

import glob
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from figureground.io.images.formats import is_image, is_zarr
from figureground.io.manifest import MANIFEST_NAME, read_manifest

_IN_OUTPUT = "it is inside the output directory; name it to process it"
_IN_RESULT = "it is inside a result directory; name it to process it"
#: Names in a result directory that the commands create, but that its manifest does not list.
_UNLISTED_OUTPUT = re.compile(r"selection(-\d+)?|.*\.kept-\d+(\..*)?")


@dataclass(frozen=True)
class Inputs:
    """Every path that was named or found, except hidden files and earlier results."""

    output_directory: Path
    #: For each image, its base: the named directory that contains it, or a named file's parent.
    images: dict[Path, Path] = field(default_factory=dict)
    named_directories: list[Path] = field(default_factory=list)
    unreadable: dict[Path, OSError] = field(default_factory=dict)
    skipped: dict[Path, str] = field(default_factory=dict)  #: with the reason


def find_inputs(patterns: list[Path], output_directory: Path) -> Inputs:
    """Search directories recursively. A named file is an input whatever it contains."""
    inputs = Inputs(output_directory := output_directory.resolve())
    if output_directory.exists() and not output_directory.is_dir():
        raise NotADirectoryError(f"{output_directory}: the output is a file; expected a directory")
    for path in (path for pattern in patterns for path in _expand_pattern(pattern)):
        if os.path.isdir(path) and not is_zarr(path):
            _search_directory(path.resolve(), inputs)
        else:
            source = path.resolve() if is_zarr(path) else path.parent.resolve() / path.name
            inputs.images.setdefault(source, source.parent)
    for source in inputs.images:
        inputs.skipped.pop(source, None)
    if not inputs.images and not inputs.unreadable:
        message = f"found no image in {', '.join(map(str, patterns))}"
        if inputs.skipped:
            path, reason = next(iter(inputs.skipped.items()))
            message += f"; {len(inputs.skipped)} skipped, such as {path}: {reason}"
        raise ValueError(message)
    return inputs


def _expand_pattern(pattern: Path) -> list[Path]:
    """Expand ``*.jpg``, which Windows shells do not. A pattern with no match is returned as is."""
    if os.path.lexists(pattern):
        return [pattern]
    escaped = str(pattern).replace("[", "[[]")  # brackets are literal, as on Windows
    return sorted(map(Path, glob.glob(escaped, recursive=True))) or [pattern]


def _search_directory(base: Path, inputs: Inputs) -> None:
    def record_error(error: OSError) -> None:
        inputs.unreadable[Path(error.filename)] = error

    inputs.named_directories.append(base)
    skip_reasons: dict[Path, str] = {}  # for directories whose images are reported, not processed
    for directory_name, directory_names, file_names in os.walk(base, onerror=record_error):
        directory = Path(directory_name)
        skip_reason = skip_reasons.get(directory.parent)
        names = [name for name in directory_names + file_names if not name.startswith(".")]
        if directory != base and MANIFEST_NAME in file_names:
            skip_reason = _IN_RESULT
            names = _remove_generated_names(directory, names)
        elif directory != base and directory == inputs.output_directory:
            skip_reason = _IN_OUTPUT
        if skip_reason:
            skip_reasons[directory] = skip_reason
        subdirectory_names = set(directory_names)
        directory_names.clear()
        # Zarr stores sort before files, which fixes the numbering of equal names.
        for name in sorted(names, key=lambda name: (name not in subdirectory_names, name)):
            path = directory / name
            try:
                if name in subdirectory_names and not is_zarr(path):
                    directory_names.append(name)
                    if path.is_symlink() and path.resolve() != inputs.output_directory:
                        inputs.skipped[path] = "it is a link to a directory; name it to search it"
                elif name in subdirectory_names or is_image(path):
                    if skip_reason:
                        inputs.skipped[path] = skip_reason
                    else:
                        inputs.images.setdefault(path, base)
                elif not skip_reason:
                    inputs.skipped[path] = "not an image"
            except OSError as error:
                record_error(error)


def _remove_generated_names(result_directory: Path, names: list[str]) -> list[str]:
    manifest = read_manifest(result_directory)
    generated = manifest.files if manifest else {}
    return [
        name for name in names if name not in generated and not _UNLISTED_OUTPUT.fullmatch(name)
    ]
