"""One loss for each output. A sample adds nothing to those for which it has no labels."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from training.loop import Batch
from training.subjects.networks import Outputs
from training.subjects.sources import IGNORED_LABEL

_ANCHOR_COUNT = 32


def compute_losses(outputs: Outputs, batch: Batch) -> Tensor:
    """Figure, object, contour, instances, segments, depth and order."""
    figure, objects, contour, nearness = outputs.maps.unbind(1)
    front, back = (nearness.flatten(1).gather(1, index) for index in batch["pairs"].unbind(2))
    pair_weight = (batch["pairs"][..., 0] != batch["pairs"][..., 1]) * batch["pair_weight"][:, None]
    return torch.stack([
        1.5 * _compute_mask_loss(figure, batch["figure"]),
        2 * _compute_cross_entropy(objects, batch["object"]),
        6 * _compute_cross_entropy(contour, batch["contour"]),
        1.5 * _compute_grouping_loss(outputs.instances, batch["instances"], batch["instances"] > 0),
        _compute_grouping_loss(outputs.segments, batch["segments"], batch["segments"] >= 0),
        3 * _compute_depth_loss(nearness, batch["nearness"].float()),
        (F.softplus(3 * (back - front)) * pair_weight).mean(),
    ])  # fmt: skip


def _compute_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(
        logits, target.float().nan_to_num(), (~target.isnan()).float()
    )


def _compute_mask_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross-entropy, and one minus the soft IoU, which gives a small subject full weight."""
    predicted, expected = logits.sigmoid() * ~target.isnan(), target.float().nan_to_num()
    intersection = (predicted * expected).sum((1, 2))
    union = (predicted + expected).sum((1, 2)) - intersection
    return (
        _compute_cross_entropy(logits, target)
        + 0.7 * (1 - (intersection + 20) / (union + 20)).mean()
    )


def _compute_grouping_loss(vectors: Tensor, labels: Tensor, is_eligible: Tensor) -> Tensor:
    """Cross-entropy and Dice loss on "has this anchor's label", for a few eligible anchor pixels.

    Its logit is 3 minus the squared distance between the two pixels' ``vectors``.
    """
    labels, points = labels.flatten(1).long(), vectors.flatten(2).transpose(1, 2)
    is_known = labels != IGNORED_LABEL
    is_eligible = is_eligible.flatten(1) & is_known
    areas = points.new_zeros(len(labels), IGNORED_LABEL + 1).scatter_add(
        1, labels, is_known.float()
    )
    anchors = torch.multinomial(
        is_eligible / (areas.gather(1, labels) + 15) ** 0.7 + 1e-12, _ANCHOR_COUNT, True
    )
    origins = points.gather(1, anchors[..., None].expand(-1, -1, points.shape[2]))
    squares = (origins**2).sum(2)[..., None] + (points**2).sum(2)[:, None]
    logits = 3 - squares + 2 * origins @ points.transpose(1, 2)
    expected = (labels.gather(1, anchors)[..., None] == labels[:, None]).float()
    # A gentler slope for distant pixels, so that one wrong label cannot outweigh all the rest.
    logits = torch.where(logits < -3, -3 - torch.log1p(F.relu(-3 - logits)) * 2, logits)
    predicted = logits.sigmoid() * is_known[:, None]
    dice = 1 - 2 * (predicted * expected).sum(2) / (predicted + expected).sum(2)
    entropy = (
        F.binary_cross_entropy_with_logits(logits, expected, reduction="none") * is_known[:, None]
    )
    return ((1.5 * entropy.mean((1, 2)) + dice.mean(1)) * is_eligible.any(1)).mean()


def _compute_depth_loss(nearness: Tensor, target: Tensor) -> Tensor:
    """Absolute errors up to a shift: over the whole crop, and between pixels 2 and 6 apart."""
    is_known = (~target.isnan()).float()
    error = (nearness - target.nan_to_num()) * is_known
    shift = error.sum((1, 2), keepdim=True) / is_known.sum((1, 2), keepdim=True).clamp(min=1)
    loss = 0.7 * ((error - shift) * is_known).abs().mean()
    for lag, weight in ((2, 0.5), (6, 0.35)):
        for first, second in (
            (np.s_[:, lag:], np.s_[:, :-lag]),
            (np.s_[..., lag:], np.s_[..., :-lag]),
        ):
            loss = (
                loss
                + weight
                * ((error[first] - error[second]).abs() * is_known[first] * is_known[second]).mean()
            )
    return loss
