"""``segment``: validate the arguments, read the image, and run the bundled ``Segmenter``."""

import logging
import os
from functools import cache

from numpy.typing import ArrayLike

from figureground.imaging.channels import Channel, validate_channel_option
from figureground.imaging.normalize import NormalizedImage, normalize_image
from figureground.io.images.stored_image import StoredImage
from figureground.pipeline.scene import Scene
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import require_choice, require_positive_integer
from figureground.runtime.blas import limit_blas_threads
from figureground.runtime.timing import time_stage
from figureground.segmentation.cues.custom import Cues, split_cues
from figureground.segmentation.routing import CUE_NAMES
from figureground.segmentation.seeds import validate_seeds
from figureground.segmentation.superpixels import NodeType
from figureground.spectral.grid import GridGraph


def segment(
    image: ArrayLike | GridGraph | StoredImage | str | os.PathLike[str],
    *,
    n_segments: int | None = None,
    cues: Cues = "auto",
    nearness: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
    spacing: ArrayLike | None = None,
    full_size: bool = False,
    nodes: NodeType = "regions",
    channel: Channel | None = None,
) -> Scene:
    """Split an image into segments and objects, and find its subject and its depth order.

    Cues supply evidence to Yu and Shi's eigenproblems: grouping and depth from "Segmentation with
    Pairwise Attraction and Repulsion", and the signed cuts between objects from "Perceiving Shapes
    through Region and Boundary Interaction".

    Parameters
    ----------
    image
        A path; an array of any dtype and range, (rows, columns) or (planes, rows, columns), with
        or without channels; or a ``GridGraph`` of your own affinities.
    n_segments
        The number of segments. By default, the hierarchy is cut at a height of 0.5.
    cues
        "auto", "objects", "learned", "cells" or "classic"; or a list that adds your own
        ``Evidence``, or functions from the image to ``Evidence``.
    nearness
        Disparity or inverse depth, dense or sparse, with NaN where unknown. Like ``seeds`` and
        ``mask``, it has the image's spatial shape.
    seeds
        Scribbles, 0 where unmarked. ``labels`` then holds their values.
    mask
        True for the pixels to segment.
    channel_axis
        The axis of the channels. Not needed if it is the last axis and has length 1, 3 or 4.
    spacing
        The voxel size on each axis. It marks a 3-D array as a volume.
    full_size
        Solve a large image at its own size instead of a smaller working size.
    nodes
        The nodes of the grouping eigenproblem: superpixels ("regions") or all "pixels".
    channel
        Segment cells in this channel alone: an index from 0, or "nuclei" to find the nuclear
        stain. It implies ``cues="cells"``. By default, all channels together give whole cells.

    Returns
    -------
    Scene
        Its ``labels``, ``objects``, ``figure``, ``phase`` and ``layers`` have the image's spatial
        shape.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((60, 60))
    >>> image[20:40, 20:40] = 1
    >>> segment(image)
    Scene(shape=(60, 60), segments=2, objects=1, layers=2)
    """
    cue_name, custom_cues = split_cues(cues)
    require_choice(cue_name, "cues", CUE_NAMES)
    require_choice(nodes, "nodes", ("regions", "pixels"))
    validate_channel_option(channel, cue_name)
    if channel is not None:
        cue_name = "cells"
    if isinstance(image, GridGraph) and cue_name != "auto":
        raise ValueError(f"cues must be 'auto' for a GridGraph; got {cue_name!r}")
    if n_segments is not None:
        require_positive_integer(n_segments, "n_segments")
        if seeds is not None:
            raise ValueError("pass n_segments or seeds, not both: seeds determine the labels")
    segmenter = Segmenter.from_models()
    with limit_blas_threads():
        with time_stage("read"):
            index = None if channel == "nuclei" else channel
            normalized = load_image(image, channel_axis, spacing, mask, full_size, index)
            valid_seeds = None if seeds is None else validate_seeds(seeds, normalized)
        if isinstance(image, GridGraph):
            features = segmenter.encode_graph(image, normalized)
        else:
            features = segmenter.encode_image(normalized, cue_name, full_size, channel == "nuclei")
        if features.routing.used_fallback:
            log_fallback_once(features.routing.fallback_reason)
        return segmenter.segment_features(
            features,
            n_segments=n_segments,
            custom_cues=custom_cues,
            nearness=nearness,
            seeds=valid_seeds,
            nodes=nodes,
        )


def load_image(
    image: ArrayLike | GridGraph | StoredImage | str | os.PathLike[str],
    channel_axis: int | None,
    spacing: ArrayLike | None,
    mask: ArrayLike | None,
    full_size: bool,
    channel: int | None = None,
) -> NormalizedImage:
    if isinstance(image, GridGraph):
        return normalize_image(image.weights.mean(axis=0)[..., None], -1, spacing, mask, full_size)
    if isinstance(image, str | os.PathLike):
        from figureground.io.images.reader import read_image

        image = read_image(image, channel_axis, spacing, full_size)
    if not isinstance(image, StoredImage):
        return normalize_image(image, channel_axis, spacing, mask, full_size, channel=channel)
    if image.is_time_series:
        raise ValueError(
            f"image has {len(image.pixels)} time points, but a scene has one: "
            "pass the file to segment_files, or pass each time point as an array"
        )
    return normalize_image(
        image.pixels, image.channel_axis, image.spacing, mask, full_size, image.opaque, channel
    )


@cache
def log_fallback_once(reason: str) -> None:
    logging.getLogger("figureground.hub").warning("figureground: %s", reason)
