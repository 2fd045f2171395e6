"""The background prior: segments that run along the image frame, and segments of their colour."""

import numpy as np

from figureground.models.config import BackgroundWeights
from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.regions import Regions

#: A flat segment is background if the frame is this fraction of its perimeter...
_PERIMETER_FRACTION = 0.42
#: ...or if it covers this fraction of the frame.
_FRAME_FRACTION = 0.27
#: Flat segments are one surface if their colours differ by less than this fraction of the range.
SAME_COLOUR_DISTANCE = 0.04
#: An image counts as half cluttered at this mean colour deviation within its segments.
_CLUTTER_DEVIATION = 0.03


def compute_background_evidence(weights: BackgroundWeights, scale: float) -> Evidence:
    """Return a segment cue that subtracts ``scale`` times the background logit from the figure."""

    def compute_figure_evidence(segments: Regions, colours: Array) -> Evidence:
        logits = -scale * compute_background_logits(segments, colours, weights)
        return Evidence(figure=(logits.astype(np.float32)[segments.adjacency.regions],))

    return Evidence(segment_cues=(compute_figure_evidence,))


def compute_background_logits(
    segments: Regions, colours: Array, weights: BackgroundWeights
) -> Array:
    """Return each segment's background logit. ``colours`` has one row per superpixel.

    Flat images use the "flat" feature alone, and cluttered images the weighted sum of all.
    """
    features = compute_background_features(segments, colours)
    cluttered_logits = sum(weight * features[name] for name, weight in weights._asdict().items())
    deviations = colours - segments.compute_means(colours)[segments.superpixel_region]
    clutter = np.average(np.linalg.norm(deviations, axis=1), weights=segments.superpixels.size)
    flatness = 1 / (1 + (clutter / _CLUTTER_DEVIATION) ** 4)
    return np.asarray(flatness * features["flat"] + (1 - flatness) * cluttered_logits)


def compute_background_features(segments: Regions, colours: Array) -> dict[str, Array]:
    """Return one value per segment for each field of ``BackgroundWeights``."""
    adjacency, mean_colours = segments.adjacency, segments.compute_means(colours)
    frame_length = adjacency.frame_length + 1e-9
    perimeter_fraction = frame_length / (frame_length + adjacency.inner_perimeter)
    frame_fraction = frame_length / frame_length.sum()
    frame_contact = np.maximum(
        perimeter_fraction / _PERIMETER_FRACTION,
        frame_fraction / min(_FRAME_FRACTION, 0.8 * frame_fraction.max()),
    )
    frame_logits = 20 * (frame_contact - 1)  # 0 at either threshold
    frame_segments = np.argsort(-frame_fraction, kind="stable")[:32]
    distance = np.linalg.norm(mean_colours[:, None] - mean_colours[frame_segments], axis=-1)
    # The fraction of the frame that is background of the same colour. This identifies holes.
    same_colour_fraction = (
        np.exp(-((distance / SAME_COLOUR_DISTANCE) ** 4))
        @ (frame_fraction * sigmoid(frame_logits))[frame_segments]
    )
    position = 2 * (segments.superpixels.extents[0] + 0.5) / adjacency.regions.shape - 1
    upper_length = _measure_upper_frame(adjacency)
    similarity = 1 / (1 + (distance / SAME_COLOUR_DISTANCE) ** 2)
    eccentricity = segments.compute_means((position**2).mean(axis=1))
    return {
        "flat": np.maximum(frame_logits, 50 * same_colour_fraction - 6).clip(-6, 6),
        "bias": np.ones(len(segments)),
        "frame": np.sqrt(perimeter_fraction),
        "colour": np.log(similarity @ frame_fraction[frame_segments] + 0.003),
        "upper_colour": np.log(
            similarity @ upper_length[frame_segments] / upper_length.sum() + 0.003
        ),
        "size": np.log(segments.size / segments.size.sum()),
        # A single subject is rarely near the frame, but some of many scattered objects must be.
        "eccentricity": eccentricity * (1 - _compute_enclosed_fraction(segments)),
    }


def _measure_upper_frame(adjacency: RegionAdjacency) -> Array:
    """Return each region's frame length without a 2-D image's last row, which subjects cross."""
    last_row = adjacency.regions[-1] if adjacency.regions.ndim == 2 else np.empty(0, int)
    bottom_length = np.bincount(last_row[last_row >= 0], minlength=adjacency.count)
    return adjacency.frame_length - bottom_length + 1e-9


def _compute_enclosed_fraction(segments: Regions) -> float:
    """Return the fraction of the segments that have exactly one neighbour."""
    neighbour_counts = np.bincount(segments.pairs.ravel(), minlength=len(segments))
    return float(np.mean(neighbour_counts == 1))
