"""The image backbone, from "DINOv2: Learning Robust Visual Features without Supervision".

The ONNX graph is bundled. The weights are the publisher's, which ``download.py`` fetches.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from figureground.models.sessions import BUNDLED_DIRECTORY, create_session
from figureground.runtime.arrays import Array

PATCH_SIZE, EMBEDDING_DIM, BLOCK_COUNT = 14, 384, 12
#: The blocks, counted from 1, whose outputs are concatenated into the features.
FEATURE_BLOCKS = (4, 8, 10, 12)
PIXEL_MEAN, PIXEL_STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

#: For each linear layer of a block: its name in the checkpoint, and that of its LayerScale.
_LINEAR_LAYERS = {
    "query": ("attention.attention.query", None),
    "key": ("attention.attention.key", None),
    "value": ("attention.attention.value", None),
    "dense": ("attention.output.dense", "layer_scale1.lambda1"),
    "fc1": ("mlp.fc1", None),
    "fc2": ("mlp.fc2", "layer_scale2.lambda1"),
}
#: Weights have 7 bits: CPUs without VNNI add two products in 16 bits, which 8 would overflow.
_MAX_QUANTIZED_WEIGHT = 63


class Backbone:
    """DINOv2-small with the checkpoint at ``weights_path``, quantized to integers on loading."""

    def __init__(
        self,
        weights_path: Path,
        thread_count: int = 1,
        graph_path: Path = BUNDLED_DIRECTORY / "backbone.onnx",
    ) -> None:
        with safe_open(weights_path, "numpy") as checkpoint:
            initializers: dict[str, Array] = {}
            for block_index in range(BLOCK_COUNT):
                initializers |= _quantize_block(checkpoint, block_index)
            projection, self._patch_bias, self._class_token, self._position_embeddings = (
                checkpoint.get_tensor(f"embeddings.{name}")
                for name in (
                    "patch_embeddings.projection.weight",
                    "patch_embeddings.projection.bias",
                    "cls_token",
                    "position_embeddings",
                )
            )
        initializers["patch"] = projection.transpose(2, 3, 1, 0).reshape(-1, EMBEDDING_DIM).copy()
        self.thread_count = thread_count
        self._session = create_session(graph_path, thread_count, initializers)
        self._get_positions = lru_cache(4)(self._interpolate_positions)

    def __call__(self, rgb: Array) -> tuple[Array, Array]:
        """Return the patch features (rows, columns, channels) and the class token's (channels,).

        ``rgb`` is (H, W, 3) float32 in [0, 1], where H and W are multiples of ``PATCH_SIZE``.
        """
        row_count, column_count = rgb.shape[0] // PATCH_SIZE, rgb.shape[1] // PATCH_SIZE
        patch_rows = rgb.reshape(row_count, PATCH_SIZE, column_count, -1).swapaxes(1, 2)
        # Token 0 is the class token.
        patches = np.zeros((1, 1 + row_count * column_count, 3 * PATCH_SIZE**2), np.float32)
        np.subtract(
            patch_rows,
            np.tile(PIXEL_MEAN, PATCH_SIZE),
            out=patches[0, 1:].reshape(patch_rows.shape),
        )
        patches /= np.tile(PIXEL_STD, PATCH_SIZE**2)
        inputs = {"patches": patches, "positions": self._get_positions(row_count, column_count)}
        (features,) = self._session.run(None, inputs)
        return features[0, 1:].reshape(row_count, column_count, -1), features[0, 0]

    def _interpolate_positions(self, row_count: int, column_count: int) -> Array:
        """Return each token's position embedding on this patch grid, plus its bias."""
        # The products are float64: the last bit of a float32 product depends on the BLAS thread
        # count, and 8-bit quantization would amplify that difference.
        embeddings = self._position_embeddings[0]
        side = round((len(embeddings) - 1) ** 0.5)
        resized = _build_bicubic_matrix(side, row_count) @ embeddings[1:].reshape(side, -1)
        resized = _build_bicubic_matrix(side, column_count) @ resized.reshape(row_count, side, -1)
        patch_positions = resized.reshape(-1, EMBEDDING_DIM) + self._patch_bias
        class_position = self._class_token[0] + embeddings[0]
        return np.concatenate([class_position, patch_positions], dtype=np.float32)[None]


def _quantize_block(checkpoint: Any, block_index: int) -> dict[str, Array]:
    """Return one block's initializers, with each weight matrix quantized per output row."""

    def read_tensor(name: str) -> Array:
        return np.asarray(checkpoint.get_tensor(f"encoder.layer.{block_index}.{name}"))

    norm_names = "norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias"
    tensors = {name: read_tensor(name) for name in norm_names}
    for name, (layer_name, gain_name) in _LINEAR_LAYERS.items():
        matrix = read_tensor(f"{layer_name}.weight")
        gain = read_tensor(gain_name) if gain_name else np.float32(1)
        scale = abs(matrix).max(axis=1) / _MAX_QUANTIZED_WEIGHT + np.float32(1e-30)
        tensors[f"{name}.weight"] = np.rint(matrix / scale[:, None]).astype(np.int8).T.copy()
        tensors[f"{name}.scale"] = scale * gain
        tensors[f"{name}.bias"] = read_tensor(f"{layer_name}.bias") * gain
    return {f"{block_index}.{name}": tensor for name, tensor in tensors.items()}


def _build_bicubic_matrix(input_size: int, output_size: int) -> Array:
    """Return the (output_size, input_size) matrix of Keys' kernel with a = -0.75, as in DINOv2."""
    position = (np.arange(output_size)[:, None] + 0.5) * input_size / output_size - 0.5
    taps = np.floor(position).astype(int) + np.arange(-1, 3)
    distance = abs(position - taps)
    weights = np.where(
        distance <= 1,
        (1.25 * distance - 2.25) * distance**2 + 1,
        ((-0.75 * distance + 3.75) * distance - 6) * distance + 3,
    )
    one_hot = np.eye(input_size)[taps.clip(0, input_size - 1)]
    return np.asarray(np.einsum("nt,nto->no", weights, one_hot))
