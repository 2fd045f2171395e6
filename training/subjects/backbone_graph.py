"""DINOv2's layers as an ONNX graph without weights, which ``models/backbone.py`` supplies."""

from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from figureground.models.backbone import BLOCK_COUNT, EMBEDDING_DIM, FEATURE_BLOCKS, PATCH_SIZE

_HEAD_COUNT = 6


class _GraphBuilder:
    def __init__(self) -> None:
        self.nodes, self.initializers = [], []

    def add_node(self, operator: str, *inputs: str, **attributes) -> str:
        output = attributes.pop("output", f"t{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_external_weight(self, name: str, *shape: int, dtype: int = TensorProto.FLOAT) -> str:
        tensor = TensorProto(name=name, data_type=dtype, dims=shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="supplied")
        self.initializers.append(tensor)
        return name

    def add_linear(self, tokens: str, name: str, input_dim: int, output_dim: int) -> str:
        weight = self.add_external_weight(
            f"{name}.weight", input_dim, output_dim, dtype=TensorProto.INT8
        )
        scale, bias = (
            self.add_external_weight(f"{name}.{part}", output_dim) for part in ("scale", "bias")
        )
        return self.add_node(
            "DynamicQuantizeMatMul", tokens, weight, scale, "", bias, domain="com.microsoft"
        )

    def add_norm(self, tokens: str, name: str) -> str:
        affine = (
            self.add_external_weight(f"{name}.{part}", EMBEDDING_DIM) for part in ("weight", "bias")
        )
        return self.add_node("LayerNormalization", tokens, *affine, epsilon=1e-6)

    def add_block(self, tokens: str, index: int) -> str:
        dim, normalised = EMBEDDING_DIM, self.add_norm(tokens, f"{index}.norm1")
        projections = (
            self.add_linear(normalised, f"{index}.{name}", dim, dim)
            for name in ("query", "key", "value")
        )
        attended = self.add_node(
            "MultiHeadAttention", *projections, num_heads=_HEAD_COUNT, domain="com.microsoft"
        )
        tokens = self.add_node("Add", tokens, self.add_linear(attended, f"{index}.dense", dim, dim))
        hidden = self.add_linear(
            self.add_norm(tokens, f"{index}.norm2"), f"{index}.fc1", dim, 4 * dim
        )
        hidden = self.add_node("Gelu", hidden, domain="com.microsoft")
        return self.add_node("Add", tokens, self.add_linear(hidden, f"{index}.fc2", 4 * dim, dim))


def export_backbone_graph(path: Path) -> None:
    """Write the graph from ``patches`` and ``positions``, class token first, to ``features``."""
    builder, features, patch_dim = _GraphBuilder(), [], 3 * PATCH_SIZE**2
    builder.initializers.append(numpy_helper.from_array(np.ones(EMBEDDING_DIM, np.float32), "ones"))
    tokens = builder.add_node(
        "MatMul", "patches", builder.add_external_weight("patch", patch_dim, EMBEDDING_DIM)
    )
    tokens = builder.add_node("Add", tokens, "positions")
    for index in range(BLOCK_COUNT):
        tokens = builder.add_block(tokens, index)
        if index + 1 in FEATURE_BLOCKS:
            features.append(builder.add_node("LayerNormalization", tokens, "ones", epsilon=1e-6))
    builder.add_node("Concat", *features, axis=2, output="features")
    dims = {
        "patches": patch_dim,
        "positions": EMBEDDING_DIM,
        "features": len(features) * EMBEDDING_DIM,
    }
    *inputs, output = (
        helper.make_tensor_value_info(key, TensorProto.FLOAT, [1, "tokens", dim])
        for key, dim in dims.items()
    )
    graph = helper.make_graph(builder.nodes, "backbone", inputs, [output], builder.initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    path.write_bytes(model.SerializeToString())
