"""Coordinate-wise pattern search over the parameters of a ``ModelConfig``."""

from collections.abc import Callable
from typing import NamedTuple

from figureground.models.config import ModelConfig

#: All other parameters are constrained to be non-negative.
_SIGNED_PARAMETERS = {"bias", "object_bias", "premerge_logit", "size"}
_STEP_DECAY = 1.5


class Objective(NamedTuple):
    compute_score: Callable[[ModelConfig], float]  #: larger is better
    step_sizes: dict[str, dict[str, float]]  #: the first step of each parameter, by section
    min_gain: float  #: a smaller improvement is treated as noise
    logarithmic: bool = False  #: steps apply to log2 of each parameter, which must be positive


def run_pattern_search(config: ModelConfig, objective: Objective, round_count: int) -> ModelConfig:
    """Move each parameter in turn while the score improves. The steps shrink in each round."""
    score = objective.compute_score(config)
    for round_index in range(round_count):
        for section, step_sizes in objective.step_sizes.items():
            for name, step_size in step_sizes.items():
                step = step_size / _STEP_DECAY**round_index
                config, score = _search_line(config, score, objective, section, name, step)
        print(f"round {round_index + 1}: score {score:.4f}", flush=True)
    return config


def _search_line(
    config: ModelConfig, score: float, objective: Objective, section: str, name: str, step: float
) -> tuple[ModelConfig, float]:
    """Step upwards, or else downwards, until the gain is below ``objective.min_gain``."""
    initial_config = config
    for signed_step in (step, -step):
        while True:
            value = getattr(getattr(config, section), name)
            if objective.logarithmic:
                value = float(f"{value * 2**signed_step:.2g}")
            else:
                value = round(value + signed_step, 4)
            if value < 0 and name not in _SIGNED_PARAMETERS:
                break
            candidate = config.replace_values(section, **{name: value})
            candidate_score = objective.compute_score(candidate)
            if not candidate_score >= score + objective.min_gain:  # also true for NaN
                break
            config, score = candidate, candidate_score
        if config is not initial_config:
            break
    return config, score
