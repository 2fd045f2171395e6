"""The router, a small network that classifies a plane by its views. See docs/model.md."""

import numpy as np

from figureground.imaging.views import Views
from figureground.models.store import Models
from figureground.runtime.arrays import Array

ROUTER_CLASSES = "photo", "drawing", "cells", "blank"


def predict_class_logits(models: Models, views: Views) -> Array:
    """Return the mean logit of each of ``ROUTER_CLASSES`` over the sets of ``views``."""
    (logits,) = models.load_session("router").run(None, views._asdict())
    return np.asarray(logits.mean(axis=0, dtype=float))
