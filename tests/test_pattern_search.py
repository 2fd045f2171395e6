"""The pattern search that fits the constants."""

import math

import pytest

from training.constants.initial import INITIAL_CONFIG
from training.constants.search import Objective, run_pattern_search


def test_search_finds_the_constrained_maximum_of_a_quadratic():
    def compute_score(config):
        merge = config.classic_merge
        return -((merge.bias + 2) ** 2) - (merge.thin_region_penalty + 1) ** 2

    step_sizes = {"classic_merge": {"bias": 0.3, "thin_region_penalty": 0.1}}
    fitted = run_pattern_search(INITIAL_CONFIG, Objective(compute_score, step_sizes, 1e-6), 6)
    assert fitted.classic_merge.bias == pytest.approx(-2, abs=0.03)
    assert fitted.classic_merge.thin_region_penalty == 0
    assert fitted.objects_merge == INITIAL_CONFIG.objects_merge


@pytest.mark.parametrize("slope", [0, 1e-4, math.nan])
def test_search_ignores_gains_that_are_small_or_nan(slope):
    objective = Objective(
        lambda config: slope * config.classic_merge.bias, {"classic_merge": {"bias": 1}}, 1e-3
    )
    assert run_pattern_search(INITIAL_CONFIG, objective, 2) == INITIAL_CONFIG
