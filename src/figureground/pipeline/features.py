"""``ImageFeatures``: the results of routing and network inference for one image."""

from dataclasses import dataclass, replace

from figureground.imaging.normalize import NormalizedImage
from figureground.models.object_head import ObjectMaps, predict_objects
from figureground.models.store import Models
from figureground.runtime.arrays import Array
from figureground.runtime.threads import run_parallel_pair
from figureground.segmentation.cells.evidence import compute_cell_boundaries
from figureground.segmentation.cells.inference import (
    check_cell_memory,
    fill_masked_pixels,
    predict_cell_maps,
)
from figureground.segmentation.cues.classic import compute_classic_evidence
from figureground.segmentation.cues.contours import compute_contour_evidence
from figureground.segmentation.cues.strokes import compute_stroke_evidence
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.routing import Route, RoutingDecision

_BLANK_ATTENUATION = 256


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    """Nothing here depends on a ``ModelConfig``, so features can be reused with any."""

    routing: RoutingDecision
    image: NormalizedImage
    working_image: NormalizedImage
    evidence: Evidence  #: boundaries, long-range affinities and unscaled occlusion votes
    object_maps: ObjectMaps | None = None  #: only for a photo
    cell_logits: Array | None = None  #: only for cells: each pixel's foreground logit
    cell_step: float = 1  #: image pixels per pixel of the cell network, averaged over its passes


def extract_features(models: Models, image: NormalizedImage, route: Route) -> ImageFeatures:
    """Run the networks, or the classic filters, that ``route`` selects."""
    routing, working_image, cell_scale = route
    if cell_scale:
        check_cell_memory(image, cell_scale.steps)
        planes = cell_scale.to_planes(fill_masked_pixels(image))
        return extract_cell_features(models, image, planes, cell_scale.steps, routing)
    object_maps = None
    if routing.cues == "classic":
        evidence = compute_classic_evidence(working_image)
    elif routing.cues == "objects":
        object_maps, evidence = run_parallel_pair(
            lambda: predict_objects(models, working_image, use_backbone=True),
            lambda: compute_contour_evidence(models, working_image, average_negative=False),
        )
    elif routing.image_type == "blank":
        # Normalization stretched the noise to the full range, where it would resemble contours.
        faint = replace(working_image, quantized=working_image.quantized // _BLANK_ATTENUATION)
        evidence = compute_contour_evidence(models, faint, average_negative=True)
    else:
        evidence = compute_contour_evidence(models, working_image, average_negative=True)
        if routing.image_type == "photo":
            object_maps = predict_objects(models, working_image, use_backbone=False)
        else:
            evidence += compute_stroke_evidence(working_image)
    return ImageFeatures(routing, image, working_image, evidence, object_maps)


def extract_cell_features(
    models: Models,
    image: NormalizedImage,
    planes: Array,
    steps: tuple[float, ...],
    routing: RoutingDecision,
) -> ImageFeatures:
    """Run the cell network on ``planes``, which come from ``image``, at ``steps``."""
    foreground, distance, contact = predict_cell_maps(models, planes, image.spacing, steps)
    evidence = compute_cell_boundaries(foreground, distance, contact)
    # The copy releases the buffer that the three maps may share.
    return ImageFeatures(
        routing,
        image,
        image,
        evidence,
        cell_logits=foreground.copy(),
        cell_step=sum(steps) / len(steps),
    )
