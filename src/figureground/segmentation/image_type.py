"""The probability of each image type: from the router, and where it is unsure from the networks."""

import math
from typing import NamedTuple

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.views import extract_views
from figureground.models.object_head import predict_objects
from figureground.models.router import ROUTER_CLASSES, predict_class_logits
from figureground.models.store import Models
from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.cells.inference import fill_masked_pixels
from figureground.segmentation.cells.scale import CellScale, estimate_cell_scale

#: If the router's logit of "cells" is nearer to 0 than this, the arbiter decides.
ARBITRATION_LOGIT = 3.5
_VIEW_COUNT, _PLANE_COUNT = 4, 3
_CELLS = ROUTER_CLASSES.index("cells")


class TypeEstimate(NamedTuple):
    probabilities: dict[str, float]  #: for each of ``ROUTER_CLASSES``
    cell_scale: CellScale | None  #: if the arbiter needed it


class RouterOutput(NamedTuple):
    cell_logit: float
    other_probabilities: Array  #: of ``ROUTER_CLASSES``, given that the image shows no cells
    plane: NormalizedImage  #: the grey or RGB plane of highest variance, at any size


def estimate_image_type(
    models: Models, image: NormalizedImage, reduced: NormalizedImage, allow_cells: bool = True
) -> TypeEstimate:
    """``reduced`` is ``image`` at any smaller size, which saves time if it exists anyway."""
    output, cell_scale = run_router(models, image, reduced), None
    cell_logit = output.cell_logit if allow_cells else -np.inf
    if abs(cell_logit) < ARBITRATION_LOGIT:
        cell_scale = estimate_cell_scale(models, fill_masked_pixels(image))
        features = compute_arbitration_features(models, output, cell_scale)
        cell_logit = float(models.arbiter_perceptron.predict_logits(features))
    cell_probability = float(sigmoid(np.array(cell_logit)))
    probabilities = (1 - cell_probability) * output.other_probabilities
    probabilities[_CELLS] = cell_probability
    return TypeEstimate(dict(zip(ROUTER_CLASSES, probabilities.tolist(), strict=True)), cell_scale)


def run_router(models: Models, image: NormalizedImage, reduced: NormalizedImage) -> RouterOutput:
    """Average the router's logits over the planes of ``image`` that have the most variance."""
    if image.is_photo and image.mask is None:
        planes = [(image.quantized, reduced.quantized)]
    else:
        planes = [(plane, plane) for plane in _select_planes(image)]
    views = (extract_views(*plane, _VIEW_COUNT) for plane in planes)
    logits = np.mean([predict_class_logits(models, plane_views) for plane_views in views], axis=0)
    cell_logit, logits[_CELLS] = logits[_CELLS], -np.inf
    total = np.logaddexp.reduce(logits)
    plane = NormalizedImage(planes[0][1], None, image.spacing[-2:], is_photo=True)
    return RouterOutput(float(cell_logit - total), np.exp(logits - total), plane)


def compute_arbitration_features(models: Models, output: RouterOutput, scale: CellScale) -> Array:
    """Return the router's logit, and the evidence of cells and of a photo's subject."""
    # The embedded network needs no download, so the decision is the same offline.
    subject = sigmoid(predict_objects(models, output.plane, use_backbone=False).maps[..., 0])
    subject_confidence = (subject**2).sum() / (subject.sum() + 0.01 * subject.size)
    cells = scale.statistics
    return np.array(
        [output.cell_logit, cells.confidence, math.log1p(cells.cell_count), subject_confidence]
    )


def _select_planes(image: NormalizedImage) -> list[Array]:
    """Return grey or RGB planes, cropped to the mask. Other channels yield the most variable."""
    pixels = fill_masked_pixels(image)
    pixels = pixels.reshape(-1, *pixels.shape[-3:])
    if image.mask is not None:
        footprint = image.mask.reshape(pixels.shape[:-1]).any(axis=0)
        rows, columns = (np.flatnonzero(footprint.any(axis)) for axis in (1, 0))
        pixels = pixels[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    stride = 1 + min(pixels.shape[1:3]) // 128
    variances = pixels[:, ::stride, ::stride].var(axis=(1, 2), dtype=np.float32)
    channel = variances.sum(axis=0).argmax()
    channels = slice(None) if pixels.shape[-1] == 3 else slice(channel, channel + 1)
    order = np.argsort(-variances.sum(axis=1), kind="stable")
    return [pixels[index, ..., channels] for index in order[:_PLANE_COUNT]]
