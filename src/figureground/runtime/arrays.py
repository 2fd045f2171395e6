"""Array type aliases, argument validation and label utilities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Shape = tuple[int, ...]


def validate_numeric_array(values: ArrayLike, name: str, kinds: str = "biuf") -> Array:
    """Return ``values`` as an array. It must be non-empty, with ``dtype.kind`` in ``kinds``."""
    array = np.asarray(values)
    if array.dtype.kind not in kinds:
        expected = "numbers" if "c" in kinds else "real numbers"
        raise ValueError(f"{name} must contain {expected}; got dtype {array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    return array


def find_first_index(mask: Array) -> Shape:
    """Return the index of the first true element of ``mask``, in C order."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), mask.shape))


def require_finite(array: Array, name: str) -> None:
    if array.dtype.kind in "fc" and not np.isfinite(array).all():
        index = find_first_index(~np.isfinite(array))
        raise make_non_finite_error(name, array[index], index)


def make_non_finite_error(name: str, value: complex, index: Shape) -> ValueError:
    description = "NaN" if np.isnan(value) else "an infinite value"
    return ValueError(f"{name} has {description} at {index}; every value must be finite")


def require_positive_integer(value: object, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be an integer of at least 1; got {value!r}")
    return int(value)


def require_choice(value: object, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def renumber_by_first_occurrence(labels: Array) -> Array:
    """Renumber non-negative ``labels`` from 0, in the order in which they first occur."""
    flat_labels = labels.ravel()
    first_indices = np.full(flat_labels.max() + 1, flat_labels.size)
    np.minimum.at(first_indices, flat_labels, np.arange(flat_labels.size))
    ranks: Array = np.argsort(np.argsort(first_indices)).astype(np.int32)
    return ranks.take(labels)


def map_labels_to_values(values: Array, labels: Array, fill_value: float = 0) -> Array:
    """Return ``values[labels]``, with ``fill_value`` where a label is -1."""
    mapped: Array = np.concatenate([values, np.full_like(values[:1], fill_value)])[labels]
    return mapped


def sigmoid(logits: Array) -> Array:
    probability: Array = 1 / (1 + np.exp(-np.clip(logits, -60, 60)))
    return probability
