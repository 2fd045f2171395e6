"""The weighted mode of each group."""

import numpy as np

from figureground.runtime.arrays import Array


def find_majority_values(group: Array, values: Array, weights: Array) -> Array:
    """Return, for each of the groups 0..max, the value with the largest sum of ``weights``.

    ``values`` are 32-bit integers. A tie goes to the smaller value, and an empty group gets 0.
    """
    keys = (group.astype(np.int64) << 32) + values
    _, first_index, key_index = np.unique(keys, return_index=True, return_inverse=True)
    by_weight = first_index[np.argsort(-np.bincount(key_index, weights), kind="stable")]
    groups, heaviest_index = np.unique(group[by_weight], return_index=True)
    majority = np.zeros(groups[-1] + 1, values.dtype)
    majority[groups] = values[by_weight[heaviest_index]]
    return majority
