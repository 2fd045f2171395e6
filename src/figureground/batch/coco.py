"""Merge the annotations of all result directories into the output directory's ``coco.json``.

The result directories are the only input, so the file does not depend on which runs made them,
on whether the last run failed, or on whether the images are still at their recorded paths.
"""

import json
import os
import warnings
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from figureground.batch.discovery import Inputs
from figureground.io.manifest import compute_digest, move_to_backup, read_manifest
from figureground.runtime.atomic import write_atomically

ANNOTATIONS_NAME = "annotations.json"  #: the COCO file of one image

type Document = dict[str, Any]


def update_coco_file(inputs: Inputs, is_requested: bool, has_new_results: bool) -> None:
    """Write ``coco.json`` if it is requested, or update it if an earlier run wrote it.

    File names are relative to the common ancestor of the images and of the named directories.
    """
    path = inputs.output_directory / "coco.json"
    if not (is_requested or _is_unmodified(_read_json(path))):
        return
    from figureground.io.exports.coco import merge_coco_documents

    merged_parts = None
    # A concurrent process may add results; the process that finishes last sees them all.
    while (parts := _read_parts(inputs.output_directory)) != merged_parts:
        merged_parts = parts
        documents = {
            source: document
            for directory, (source, content) in parts.items()
            if (document := _parse_annotations(directory, content))
        }
        if not documents and not _is_unmodified(_read_json(path)):
            continue
        ancestors = [*inputs.named_directories, *(source.parent for source in documents)]
        root = os.path.commonpath(ancestors or [path])
        merged = merge_coco_documents(
            (source.relative_to(root).as_posix(), documents[source]) for source in sorted(documents)
        )
        merged["info"]["checksum"] = _compute_checksum(merged)
        _write_document(path, merged, has_new_results)
    if missing := [source for source, _ in parts.values() if not os.path.exists(source)]:
        warnings.warn(
            f"{path} lists {len(missing)} missing image(s), such as {missing[0]}; "
            "delete an image's result directory to remove its entry",
            stacklevel=1,
        )


def _write_document(path: Path, document: Document, has_new_results: bool) -> None:
    """Replace ``path``, keeping the previous file if it has edits or entries that would be lost."""
    previous = _read_json(path)
    if previous == document:
        return
    if _is_unmodified(previous):
        if lost_count := (_count_images(previous) - _count_images(document)).total():
            backup = move_to_backup(path, "previous")
            message = (
                f"{lost_count} image(s) no longer have annotations; the earlier file is {backup}"
            )
            warnings.warn(f"{path}: {message}", stacklevel=1)
    elif path.exists():
        if not has_new_results or _get_stored_checksum(previous) == document["info"]["checksum"]:
            warnings.warn(f"kept the edited {path}; delete it to have it regenerated", stacklevel=1)
            return
        warnings.warn(f"renamed the edited {path} to {move_to_backup(path).name}", stacklevel=1)
    if document["images"]:
        write_atomically(path, json.dumps(document).encode())


def _read_parts(output_directory: Path) -> dict[Path, tuple[Path, bytes]]:
    """Return the input path and the annotation file's content, by result directory."""
    parts = {}
    for directory, child_names, _ in output_directory.walk():
        manifest = read_manifest(directory)
        generated = manifest.files if manifest else {}
        child_names[:] = sorted(
            name for name in child_names if name[0] != "." and name not in generated
        )
        if manifest and "coco" in manifest.extras:
            try:
                content = (directory / ANNOTATIONS_NAME).read_bytes()
            except OSError:
                content = b""
            parts[directory] = manifest.resolve_source(directory), content
    return parts


def _parse_annotations(directory: Path, content: bytes) -> Document | None:
    """Parse one image's COCO file. If it is invalid, warn and use the stored scene instead."""
    try:
        match document := json.loads(content):
            case {"images": [dict()], "annotations": list(annotations)} if all(
                isinstance(annotation, dict) for annotation in annotations
            ):
                return dict(document)
    except ValueError:
        pass
    from figureground.io.exports.files import encode_export
    from figureground.pipeline.scene import load

    message = f"{directory / ANNOTATIONS_NAME} is missing or is not a COCO file of one image"
    try:
        document = json.loads(encode_export(load(directory / "scene.npz"), ".json", None))
    except (ValueError, OSError) as error:
        warnings.warn(f"{message}, and {error}; the image is omitted", stacklevel=1)
        return None
    warnings.warn(f"{message}; using scene.npz instead", stacklevel=1)
    return dict(document)


def _count_images(document: Document) -> Counter[str]:
    """Count by base name, since the directory part changes with the common ancestor."""
    return Counter(PurePosixPath(image["file_name"]).name for image in document["images"])


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError, ValueError:
        return None


def _get_stored_checksum(document: object) -> str | None:
    match document:
        case {"info": {"checksum": str(checksum)}}:
            return checksum
    return None


def _is_unmodified(document: Any) -> bool:
    checksum = _get_stored_checksum(document)
    return checksum is not None and checksum == _compute_checksum(document)


def _compute_checksum(document: Document) -> str:
    info = {key: value for key, value in document["info"].items() if key != "checksum"}
    return compute_digest(json.dumps(document | {"info": info}).encode())
