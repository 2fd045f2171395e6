"""COCO instance annotations, with masks in compressed run-length encoding (RLE)."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from figureground.runtime.arrays import Array

type Document = dict[str, Any]


def build_coco_document(objects: Array, confidence: Sequence[float], file_name: str) -> Document:
    """Annotate one image. ``objects`` is (H, W), with 0 on the background and labels 1..m."""
    height, width = objects.shape
    # Runs are in column-major order, and continue from one column into the next.
    is_run_start = np.ones(objects.shape, bool)
    np.not_equal(objects[1:], objects[:-1], out=is_run_start[1:])
    is_run_start[0, 1:] = objects[0, 1:] != objects[-1, :-1]
    rows, columns = np.divmod(np.flatnonzero(is_run_start), width)
    starts = np.sort(columns * height + rows)
    stops = np.append(starts[1:], objects.size)
    run_labels = objects[starts % height, starts // height]
    order = np.argsort(run_labels, kind="stable")
    label_offsets = np.searchsorted(run_labels[order], np.arange(1, len(confidence) + 1))
    annotations = [
        _build_annotation(starts[runs], stops[runs], height, width)
        | ({} if np.isnan(score) else {"score": round(score, 4)})  # JSON has no NaN
        for runs, score in zip(np.split(order, label_offsets)[1:], confidence, strict=True)
    ]
    image = {"file_name": file_name, "height": height, "width": width}
    return _assemble_document([(image, annotations)])


def merge_coco_documents(documents: Iterable[tuple[str, Document]]) -> Document:
    """Merge single-image documents, each paired with its new ``file_name``."""
    return _assemble_document(
        (document["images"][0] | {"file_name": name}, document["annotations"])
        for name, document in documents
    )


def _assemble_document(images: Iterable[tuple[Document, list[Document]]]) -> Document:
    """Assign consecutive IDs to the images and to their annotations."""
    document: Document = {
        "info": {"description": "Objects found by figureground"},
        "licenses": [],
        "categories": [{"id": 1, "name": "object", "supercategory": "object"}],
        "images": [],
        "annotations": [],
    }
    for image_id, (image, annotations) in enumerate(images, 1):
        document["images"].append(image | {"id": image_id})
        for annotation in annotations:
            ids = {"id": len(document["annotations"]) + 1, "image_id": image_id, "category_id": 1}
            document["annotations"].append(annotation | ids)
    return document


def _build_annotation(starts: Array, stops: Array, height: int, width: int) -> Document:
    lengths = np.diff(np.column_stack([starts, stops]).ravel(), prepend=0, append=height * width)
    start_columns, start_rows = np.divmod(starts, height)
    end_columns, end_rows = np.divmod(stops - 1, height)
    if (start_columns != end_columns).any():  # such a run includes the last row and the first
        top, bottom = 0, height - 1
    else:
        top, bottom = int(start_rows.min()), int(end_rows.max())
    left, right = int(start_columns[0]), int(end_columns[-1])
    counts = _compress_run_lengths(lengths if lengths[-1] else lengths[:-1])
    return {
        "segmentation": {"size": [height, width], "counts": counts},
        "bbox": [left, top, right - left + 1, bottom - top + 1],
        "area": int((stops - starts).sum()),
        "iscrowd": 0,
    }


def _compress_run_lengths(lengths: Array) -> str:
    """Encode ``lengths`` as COCO's ASCII string.

    From index 3, the value is ``lengths[i] - lengths[i - 2]``. Each value is written in two's
    complement, in 5-bit groups from the least significant, with 32 as the continuation bit.
    """
    values = np.concatenate([lengths[:3], lengths[3:] - lengths[1:-2]])
    shifted = values[:, None] >> 5 * np.arange(7)
    has_continuation = (shifted < -16) | (shifted >= 16)
    characters = ord("0") + 32 * has_continuation + (shifted & 31)
    is_written = np.column_stack([np.ones(len(values), bool), has_continuation[:, :-1]])
    return bytes(characters[is_written].astype(np.uint8)).decode()
