"""Selection: an initial mask, which each click or stroke that disagrees with it corrects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from figureground.editing.box import BoxGraph
from figureground.editing.click import Click
from figureground.editing.click_features import compute_click_features
from figureground.editing.graph import SceneGraph
from figureground.editing.prompts import (
    Prompt,
    parse_prompts,
    split_connected_points,
    validate_box,
    validate_mask,
)
from figureground.models.store import Models
from figureground.runtime.arrays import Array, map_labels_to_values, sigmoid
from figureground.runtime.blas import limit_blas_threads
from figureground.segmentation.figure import solve_foreground_scores

#: Each incorrect section of a stroke gets up to this many clicks, until only this fraction remains.
_MAX_CLICKS_PER_ERROR, _MAX_UNCORRECTED_FRACTION = 4, 0.2


@dataclass(frozen=True, eq=False)
class Selector:
    """Implements ``Scene.select``."""

    scene: SceneGraph
    models: Models

    @cached_property
    def box_graph(self) -> BoxGraph:
        return BoxGraph(self.scene)

    @limit_blas_threads()
    def select(
        self, include: ArrayLike, exclude: ArrayLike, box: ArrayLike | None, mask: ArrayLike | None
    ) -> Array:
        labels = self.scene.superpixels.regions
        prompts = parse_prompts(include, exclude, labels)
        if mask is not None:
            initial = validate_mask(mask, "mask", labels)
        elif box is not None or any(prompt.value for prompt in prompts):
            initial = np.zeros(labels.shape, bool)
        elif prompts:
            initial = map_labels_to_values(self.scene.is_figure, labels)
        else:
            raise ValueError(
                "select needs a mask, a point to exclude, a point to include, or a box"
            )
        if box is not None:
            initial |= self._select_box(validate_box(box, labels))
        return self._apply_prompts(initial, prompts)

    def _select_box(self, corners: Array) -> Array:
        """Link each region to the background by its logit, and solve for the figure again."""
        regions, features = self.box_graph.regions, self.box_graph.compute_features(corners)
        logits = self.models.selection_perceptron.predict_logits(features)
        scores = solve_foreground_scores(regions, logits, self.models.config.selection)
        # If no region is probable, the most probable ones are selected.
        is_selected = scores > min(0.5, scores.max() / 2)
        labels = regions.superpixels.regions
        return map_labels_to_values(is_selected[regions.superpixel_region], labels)

    def _apply_prompts(self, initial: Array, prompts: list[Prompt]) -> Array:
        """Apply the first prompt that disagrees with the mask, until none does.

        An applied prompt locks its pixels, so it applies only once. A prompt that never disagrees
        has no effect at all.
        """
        mask, pending = initial, list(prompts)
        applied: dict[bool, list[Array]] = {False: [], True: []}
        while True:
            violated = (i for i, prompt in enumerate(pending) if len(_find_errors(mask, prompt)))
            if (index := next(violated, None)) is None:
                return mask
            prompt = pending.pop(index)
            locked_points = np.vstack([prompt.points[:0], *applied[not prompt.value]])
            corrected = mask
            for points in split_connected_points(_find_errors(mask, prompt)):
                corrected = self._correct_error(
                    corrected, Prompt(points, prompt.value), locked_points
                )
            if not len(_find_errors(initial, prompt)):
                # It agrees with the initial mask, so it only reverts what other prompts changed.
                np.copyto(corrected, mask, where=initial != prompt.value)
            mask = corrected
            applied[prompt.value].append(prompt.points)

    def _correct_error(self, mask: Array, error: Prompt, locked_points: Array) -> Array:
        """Click at the centre of a connected ``error`` of a prompt, then set what remains of it."""
        for _ in range(_MAX_CLICKS_PER_ERROR):
            points = _find_errors(mask, error)
            if len(points) <= _MAX_UNCORRECTED_FRACTION * len(error.points):
                break
            points = split_connected_points(points)[0]
            centre = points[((points - points.mean(axis=0)) ** 2).sum(axis=1).argmin()]
            click = Click(self.scene, mask, centre, locked_points)
            logits = self.models.correction_perceptron.predict_logits(compute_click_features(click))
            mask = click.correct_mask(sigmoid(logits))
        mask[tuple(error.points.T)] = error.value
        return mask


def _find_errors(mask: Array, prompt: Prompt) -> Array:
    """Return the points of ``prompt`` at which ``mask`` disagrees with it."""
    return np.asarray(prompt.points[mask[tuple(prompt.points.T)] != prompt.value])
