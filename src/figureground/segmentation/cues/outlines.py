"""Figure and depth order from the shapes and colours of segments, with no object recognition."""

from functools import partial

import numpy as np

from figureground.models.config import ModelConfig
from figureground.runtime.arrays import Array, sigmoid
from figureground.segmentation.cues.background_prior import (
    SAME_COLOUR_DISTANCE,
    compute_background_logits,
)
from figureground.segmentation.cues.order.convexity import (
    compute_completeness_votes,
    compute_convexity_votes,
)
from figureground.segmentation.cues.order.interruption import (
    compute_interruption_votes,
    find_interruptions,
)
from figureground.segmentation.cues.order.junctions import compute_junction_votes
from figureground.segmentation.cues.order.lower_region import compute_lower_region_votes
from figureground.segmentation.cues.order.size import compute_size_votes
from figureground.segmentation.cues.order.surroundedness import compute_surroundedness_votes
from figureground.segmentation.evidence import Evidence, NearnessMap, OrderVotes
from figureground.segmentation.flatness import compute_flatness
from figureground.segmentation.maps import average_maps_by_region
from figureground.segmentation.regions import Regions
from figureground.spectral.connectivity import label_components
from figureground.spectral.pairs import find_pairs

#: At most this many occluded surfaces are constrained to be coplanar.
_MAX_SURFACE_COUNT = 6


def compute_outline_evidence(config: ModelConfig, figure_maps: tuple[Array, ...]) -> Evidence:
    """Return a segment cue for the figure, the occlusion order and coplanar surfaces.

    The order also depends on ``figure_maps``, the figure logits of other cues.
    """
    return Evidence(segment_cues=(partial(_evaluate_segments, config, figure_maps),))


def compute_order_votes(
    segments: Regions, triples: Array, foreground_probability: Array
) -> dict[str, Array]:
    """Return, for each field of ``OrderWeights``, one vote per border of ``segments``.

    A vote is positive if the border's first segment is in front. ``triples`` is the result of
    ``find_occluded_triples``.
    """
    adjacency = segments.adjacency
    convexity = compute_convexity_votes(adjacency)
    return {
        "t_junctions": compute_junction_votes(adjacency),
        "convexity": convexity,
        "surroundedness": compute_surroundedness_votes(adjacency),
        "smaller_size": compute_size_votes(adjacency),
        "lower_region": compute_lower_region_votes(adjacency),
        "completeness": compute_completeness_votes(adjacency, convexity),
        "interruption": compute_interruption_votes(adjacency, triples),
        "foreground": np.subtract(*foreground_probability[adjacency.pairs.T]),
    }


def find_occluded_triples(
    segments: Regions, colours: Array, foreground_probability: Array
) -> Array:
    """Return rows (occluder, part, part) in which one segment divides a surface of one colour.

    All three must be foreground, and neither part may be convex towards the occluder.
    """
    adjacency = segments.adjacency
    triples = find_interruptions(adjacency, segments.compute_means(colours), SAME_COLOUR_DISTANCE)
    occluder, parts = triples[:, :1], triples[:, 1:]
    border_index = find_pairs(adjacency.pairs, occluder, parts)
    part_convexity = compute_convexity_votes(adjacency)[border_index] * np.sign(occluder - parts)
    is_foreground = (foreground_probability[triples] > 0.5).all(axis=1)
    return np.asarray(triples[is_foreground & (part_convexity < 0.2).all(axis=1)])


def _evaluate_segments(
    config: ModelConfig, figure_maps: tuple[Array, ...], segments: Regions, colours: Array
) -> Evidence:
    adjacency = segments.adjacency
    flatness = compute_flatness(
        segments.superpixels, colours, segments.superpixel_region, adjacency.pairs
    )
    figure_logits = -compute_background_logits(segments, colours, config.outline_background)
    other_logits = average_maps_by_region(adjacency, *(logits[..., None] for logits in figure_maps))
    probability = sigmoid(figure_logits + sum(logits[:, 0] for logits in other_logits))
    triples = find_occluded_triples(segments, colours, probability)
    # Outlines between flat segments are exact, so the cues have different weights there.
    flat_weights, cluttered_weights = config.flat_order._asdict(), config.cluttered_order._asdict()
    border_logits = sum(
        (flatness * flat_weights[name] + (1 - flatness) * cluttered_weights[name]) * votes
        for name, votes in compute_order_votes(segments, triples, probability).items()
    )
    edge_logits = np.asarray(border_logits)[adjacency.border] * adjacency.outward_sign
    order = OrderVotes(adjacency.before, adjacency.after, edge_logits, np.ones(len(edge_logits)))
    return Evidence(
        order=(order,),
        nearness=_build_coplanarity_maps(segments, flatness, probability, triples),
        figure=(figure_logits.astype(np.float32)[adjacency.regions],),
    )


def _build_coplanarity_maps(
    segments: Regions, flatness: Array, foreground_probability: Array, triples: Array
) -> tuple[NearnessMap, ...]:
    """In a flat image, give one depth to the background and one to each occluded surface."""
    adjacency = segments.adjacency
    weights = np.append(adjacency.length, 1e-9)
    mean_flatness = float(np.average(np.append(flatness, 0), weights=weights))
    if not mean_flatness > 0.5:
        return ()
    parts = triples[:, 1:]
    surface = label_components(parts, len(segments))
    occluded_surfaces = np.unique(surface[parts])[:_MAX_SURFACE_COUNT]
    members = [foreground_probability < 0.1, *(surface == index for index in occluded_surfaces)]
    layers = (np.where(is_member, 0, np.nan).astype(np.float32) for is_member in members)
    return tuple(NearnessMap(values[adjacency.regions], mean_flatness**4) for values in layers)
