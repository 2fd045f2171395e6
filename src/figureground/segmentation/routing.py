"""Routing: classify the image, and choose its cue and working size."""

from dataclasses import replace
from typing import Literal, NamedTuple, cast

from figureground.imaging.frame import remove_frame
from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.resize import downsample_image
from figureground.models import download
from figureground.models.store import Models
from figureground.runtime.limits import compute_working_shape
from figureground.segmentation.cells.inference import fill_masked_pixels
from figureground.segmentation.cells.scale import CellScale, estimate_cell_scale
from figureground.segmentation.image_type import estimate_image_type

CUE_NAMES = "auto", "cells", "objects", "learned", "classic"
#: With cues="cells", less confident detections are discarded if the router finds the image blank.
_MIN_CELL_CONFIDENCE = 0.7

#: "blank" has only noise and illumination, "generic" is any array that the classic cues handle,
#: and "affinities" is a ``GridGraph``.
type ImageType = Literal["photo", "drawing", "cells", "blank", "generic", "affinities"]


class RoutingDecision(NamedTuple):
    image_type: ImageType
    cues: str  #: the name of the cue that runs; never "auto"
    #: Of ``image_type``, among the types that the caller's cue and the array allow.
    probability: float = 1.0
    #: A notice of why "auto" used the embedded network instead of the backbone; None if it did not.
    fallback_reason: str | None = None

    @property
    def used_fallback(self) -> bool:
        return self.fallback_reason is not None


class Route(NamedTuple):
    """A decision, with the intermediate results that inference reuses."""

    decision: RoutingDecision
    working_image: NormalizedImage
    cell_scale: CellScale | None = None  #: only for "cells"


def route_image(
    models: Models, image: NormalizedImage, cues: str, full_size: bool, select_nuclei: bool = False
) -> Route:
    """Resolve ``cues``, one of ``CUE_NAMES``. "auto" may download the backbone."""
    if cues == "cells":
        pixels = fill_masked_pixels(image)
        cell_scale = estimate_cell_scale(models, pixels, "nuclei" if select_nuclei else None)
        # Stretched to full contrast, the compression artefacts of an empty field resemble cells.
        is_doubtful = cell_scale.statistics.confidence < _MIN_CELL_CONFIDENCE
        if is_doubtful and image.is_photo and classify_image(models, image)[0] == "blank":
            cell_scale = replace(cell_scale, to_planes=cell_scale.to_planes.remove_contrast())
        return Route(RoutingDecision("cells", "cells"), image, cell_scale)
    if cues not in ("auto", "classic") and not image.is_photo:
        raise ValueError(
            f'cues="{cues}" needs a 2-D grey or RGB image; got shape {image.shape} with '
            f'{image.quantized.shape[-1]} channels. Use "classic" or "auto"'
        )
    working_shape = compute_working_shape(image.shape, full_size)
    # The router reuses a photo's downsampling, which other arrays need only if they show no cells.
    reduced = downsample_image(image, working_shape) if image.is_photo else image
    image_type, probability, scale = _choose_image_type(models, image, reduced, cues)
    if image_type == "cells":
        scale = scale or estimate_cell_scale(models, fill_masked_pixels(image))
        return Route(RoutingDecision("cells", "cells", probability), image, scale)
    decision = _choose_cue(image_type, cues)._replace(probability=probability)
    return Route(decision, remove_frame(downsample_image(reduced, working_shape)))


def classify_image(models: Models, image: NormalizedImage) -> tuple[ImageType, float]:
    """Return the type that "auto" gives ``image``, and its probability. Nothing is downloaded."""
    return _choose_image_type(models, image, image, "auto")[:2]


def _choose_image_type(
    models: Models, image: NormalizedImage, reduced: NormalizedImage, cues: str
) -> tuple[ImageType, float, CellScale | None]:
    """Return the most probable type that ``cues`` allows, and the cell scale if it is known."""
    # Cut-outs, feature maps and tiny images are never routed to the cell network.
    allow_cells = cues == "auto" and not (
        image.has_transparency or image.quantized.shape[-1] >= 8 or min(image.shape[-2:]) < 32
    )
    if cues == "objects":
        return "photo", 1.0, None
    if cues == "classic" or not (image.is_photo or allow_cells):
        return "generic", 1.0, None
    probabilities, scale = estimate_image_type(models, image, reduced, allow_cells)
    if not image.is_photo:
        probabilities = {"cells": probabilities["cells"], "generic": 1 - probabilities["cells"]}
    image_type = max(probabilities, key=probabilities.__getitem__)
    return cast(ImageType, image_type), probabilities[image_type], scale


def _choose_cue(image_type: ImageType, cues: str) -> RoutingDecision:
    if image_type != "photo":
        return RoutingDecision(image_type, "classic" if image_type == "generic" else "learned")
    if cues != "auto":
        return RoutingDecision("photo", cues)
    try:
        download.fetch_weights()
    except download.BackboneError as error:
        reason = f"falling back to the less accurate embedded network: {error}"
        return RoutingDecision("photo", "learned", fallback_reason=reason)
    return RoutingDecision("photo", "objects")
