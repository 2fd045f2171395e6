"""A multilayer perceptron with ReLU activations."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from figureground.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Perceptron:
    #: Each layer's weights, (inputs, outputs), and bias, (outputs,).
    layers: Sequence[tuple[Array, Array]]

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read an ``.npz`` file whose arrays are each layer's weights and bias, in order."""
        with np.load(path) as archive:
            arrays = list(archive.values())
        return cls(list(zip(arrays[::2], arrays[1::2], strict=True)))

    def predict_logits(self, features: Array) -> Array:
        """Return float64 logits (...) of the first output, for ``features`` (..., inputs)."""
        return np.asarray(self.predict_outputs(features)[..., 0], float)

    def predict_outputs(self, features: Array) -> Array:
        *hidden_layers, (output_weights, output_bias) = self.layers
        for weights, bias in hidden_layers:
            features = np.maximum(features @ weights + bias, 0)
        return np.asarray(features @ output_weights + output_bias)
