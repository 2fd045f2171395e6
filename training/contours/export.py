"""Export of the contour network to ONNX, with static int8 quantization."""

import re
from pathlib import Path

import torch
from onnxruntime import quantization
from torch import Tensor

from training.contours.network import ContourNetwork
from training.export import trace_network

#: The full-resolution layers stay in float32: quantizing them lowers covering by 0.007.
_QUANTIZED_NODES = re.compile(
    r"/network/(encoder\.[1-9]|decoder\.[1-9]|subsample)/.*(Conv|Add|Relu|Resize)"
)


class _InferenceWrapper(torch.nn.Module):
    """Fixes ``is_upright`` at 1, so that the image is the only input."""

    def __init__(self, network: ContourNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return self.network(image, torch.ones(1))


class _CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, images: Tensor) -> None:
        self._inputs = ({"image": image[None].numpy()} for image in images)

    def get_next(self) -> dict | None:
        return next(self._inputs, None)


def export_contour_network(network: ContourNetwork, calibration_images: Tensor, path: Path) -> None:
    """``calibration_images``, of shape (n, 3, H, W), determine the activation ranges."""
    inputs, axes = {"image": torch.zeros(1, 3, 96, 128)}, {"image": {2: "height", 3: "width"}}
    model = trace_network(_InferenceWrapper(network), inputs, axes, ["near", "apart", "front"])
    quantization.quantize_static(
        model,
        path,
        _CalibrationReader(calibration_images),
        per_channel=True,
        reduce_range=True,  # 7-bit weights, for processors without VNNI
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[
            node.name for node in model.graph.node if _QUANTIZED_NODES.match(node.name)
        ],
        calibrate_method=quantization.CalibrationMethod.Percentile,
        extra_options={"CalibPercentile": 99.99},
    )
