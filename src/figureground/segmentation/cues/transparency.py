"""Figure evidence from the alpha channel of an existing cut-out."""

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.segmentation.evidence import Evidence

_FIGURE_LOGIT = 20.0


def compute_transparency_evidence(image: NormalizedImage) -> Evidence:
    """Mark opaque pixels as figure, unless most of the frame is opaque (e.g. rounded corners)."""
    if not image.has_transparency or image.mask is None:
        return Evidence()
    frame_pixels = [image.mask.take([0, -1], axis).ravel() for axis in range(image.mask.ndim)]
    if np.concatenate(frame_pixels).mean() > 0.5:
        return Evidence()
    return Evidence(figure=(np.full((1,) * image.mask.ndim, _FIGURE_LOGIT),))
