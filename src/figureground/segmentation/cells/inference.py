"""Running the cell network on a whole image or volume, at its full size."""

import math

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.models.cell_network import predict_cells
from figureground.models.store import Models
from figureground.runtime.arrays import Array
from figureground.runtime.limits import get_available_memory
from figureground.segmentation.cells.resampling import compute_isotropic_steps, resample_map

#: Peak memory per image pixel, and per pixel of the resampled network input.
_BYTES_PER_PIXEL, _BYTES_PER_SAMPLE = 88, 48
#: A narrower image holds no cell, and its mirrored padding would be a pattern that resembles them.
_MIN_SIDE = 5
#: A volume with a shorter side is processed along its first axis only.
_MIN_ORTHOGONAL_SIDE = 12
#: Interpolation between slices blurs a cell's surface, which the network then places too far out.
_ORTHOGONAL_LOGIT_BIAS = 1.2


def fill_masked_pixels(image: NormalizedImage) -> Array:
    """Return the image's original channels, with their median outside the mask."""
    pixels = image.restore_channels()
    if image.mask is None:
        return pixels
    median = np.median(pixels[image.mask][::7], axis=0).astype(pixels.dtype)
    return np.where(image.mask[..., None], pixels, median)


def check_cell_memory(image: NormalizedImage, steps: tuple[float, ...]) -> None:
    """Raise ``ValueError`` if segmenting ``image`` at these ``steps`` would exceed the memory."""
    samples_per_pixel = 1 / compute_isotropic_steps(image.spacing, min(steps)).prod()
    required = math.prod(image.shape) * (_BYTES_PER_PIXEL + _BYTES_PER_SAMPLE * samples_per_pixel)
    if required > (available := get_available_memory()):
        raise ValueError(
            f"segmenting cells in shape {image.shape} needs about {required / 1e9:,.1f} GB, but "
            f"this machine has {available / 1e9:.1f} GB of memory: pass a TIFF or OME-Zarr to "
            "`figureground segment --tile`"
        )


def predict_cell_maps(
    models: Models, planes: Array, spacing: Array, steps: tuple[float, ...]
) -> list[Array]:
    """Return the foreground, distance and contact logits on the grid of ``planes``.

    ``planes`` is an image or a volume from a ``PlaneTransform``. The result is the mean over one
    prediction for each sampling step in ``steps``, of which every second is rotated.
    """
    if min(planes.shape[-2:]) < _MIN_SIDE:
        return list(np.full((3, *planes.shape[1:]), -30, np.float32))
    predictions = [
        _predict_at_step(models, planes, spacing, step, index % 2 == 1)
        for index, step in enumerate(steps)
    ]
    return predictions[0] if len(predictions) == 1 else list(np.mean(predictions, axis=0))


def _predict_at_step(
    models: Models, planes: Array, spacing: Array, step: float, rotate: bool
) -> list[Array]:
    axis_steps, shape = compute_isotropic_steps(spacing, step), planes.shape[1:]
    if (axis_steps != 1).any():
        planes = np.stack([resample_map(plane, axis_steps) for plane in planes])
    if len(shape) == 2:
        maps = predict_cells(models, planes[None], rotate).maps[0]
    else:
        maps = _predict_volume(models, planes)
    return [resample_map(logits, 1 / axis_steps, shape) for logits in maps]


def _predict_volume(models: Models, volume: Array) -> Array:
    """Combine slices along each axis: mean foreground, minimum distance and maximum contact.

    A slice through the contact between two cells shows one disc, so a mean would merge them.
    """
    axes = range(3 if min(volume.shape[1:]) >= _MIN_ORTHOGONAL_SIDE else 1)
    views = (
        np.moveaxis(predict_cells(models, np.moveaxis(volume, axis + 1, 0)).maps, 0, axis + 1)
        for axis in axes
    )
    maps = next(views)
    for view in views:
        for combine, total, logits in zip(
            (np.add, np.minimum, np.maximum), maps, view, strict=True
        ):
            combine(total, logits, out=total)
    maps[0] /= len(axes)
    if len(axes) > 1:
        maps[0] -= _ORTHOGONAL_LOGIT_BIAS
    return maps
