"""Export of trained networks to ONNX."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

#: Initializers with more elements than this are stored as int8, and others as float16.
_MAX_FLOAT16_SIZE = 200_000


def write_onnx(
    network: torch.nn.Module, inputs: dict[str, Tensor], axes: dict, outputs: list[str], path: Path
) -> None:
    """Trace ``network`` on the example ``inputs`` and save it with compressed weights.

    ``axes`` maps each input name to its dynamic axes, and ``outputs`` lists the output names.
    """
    model = trace_network(network, inputs, axes, outputs)
    _compress_initializers(model.graph)
    onnx.save(model, path)


def trace_network(
    network: torch.nn.Module, inputs: dict[str, Tensor], axes: dict, outputs: list[str]
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        buffer,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes=axes,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue())


def _compress_initializers(graph: onnx.GraphProto) -> None:
    """Reduce storage only: the runtime converts the weights back to float32 when it loads them."""
    for tensor in list(graph.initializer):
        if tensor.data_type != onnx.TensorProto.FLOAT:
            continue
        name, values = tensor.name, numpy_helper.to_array(tensor)
        stored, cast_name = values.astype(np.half), name
        if values.size > _MAX_FLOAT16_SIZE:
            scale = abs(values).max(axis=0) / 127
            stored, cast_name = np.rint(values / scale).astype(np.int8), f"{name}.quantized"
            graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
            graph.node.insert(0, helper.make_node("Mul", [cast_name, f"{name}.scale"], [name]))
        tensor.CopyFrom(numpy_helper.from_array(stored, f"{name}.stored"))
        graph.node.insert(
            0, helper.make_node("Cast", [tensor.name], [cast_name], to=onnx.TensorProto.FLOAT)
        )
