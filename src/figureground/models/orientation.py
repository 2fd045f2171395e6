"""Run the backbone on a photo the right way up, because the head knows only upright subjects."""

import numpy as np

from figureground.models.store import Models
from figureground.runtime.arrays import Array

#: A photo is encoded again only if its probability of being upright is below the first value.
#: The rotation is accepted only if the rotated photo's probability is above the second.
_MAX_SIDEWAYS_PROBABILITY, _MIN_UPRIGHT_PROBABILITY = 0.05, 0.6


def encode_upright(models: Models, rgb: Array) -> tuple[int, Array, Array]:
    """Return the anticlockwise quarter turns that make ``rgb`` upright, and the features then."""
    backbone = models.load_backbone()
    features = backbone(rgb)
    probabilities = _predict_turn_probabilities(models, features[1])
    if probabilities[0] < _MAX_SIDEWAYS_PROBABILITY:
        # Left and right are often confused, so the two most probable rotations are tried.
        for turn_count in (np.argsort(-probabilities[1:])[:2] + 1).tolist():
            rotated = backbone(np.ascontiguousarray(np.rot90(rgb, turn_count)))
            if _predict_turn_probabilities(models, rotated[1])[0] > _MIN_UPRIGHT_PROBABILITY:
                return turn_count, *rotated
    return 0, *features


def _predict_turn_probabilities(models: Models, class_features: Array) -> Array:
    logits = models.orientation_perceptron.predict_outputs(class_features)
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits)))
