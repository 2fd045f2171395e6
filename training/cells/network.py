"""A U-Net that detects cells and estimates their size, at about 6,500 multiplications per pixel."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from training.layers import create_convolution

_CHANNELS = (16, 32, 48, 64, 64)  # ONNX Runtime's fast kernels need multiples of 16
#: The number of residual blocks at each level of the encoder.
_RESIDUAL_COUNTS = (0, 1, 2, 2, 1)
_PLANE_COUNT = 3
#: The decoder level, at 1/8 of the input's size, from which the cell size is predicted.
_SIZE_LEVEL = 2
#: Contrast below this fraction of the image's range is not amplified.
_MIN_CONTRAST = 0.01


def _create_block(
    input_channels: int, output_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    convolution = create_convolution(input_channels, output_channels, kernel_size, stride)
    return convolution.append(nn.ReLU(inplace=True))


class _ResidualBlock(nn.Module):
    """One convolution, which starts as the identity on non-negative features."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.convolution = create_convolution(channel_count, channel_count)
        nn.init.zeros_(self.convolution[1].weight)

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.convolution(features), inplace=True)


def _compute_local_mean(planes: Tensor) -> Tensor:
    """Average over 144x144 windows with a stride of 16."""
    # In ONNX Runtime, these reshapes are many times faster than pooling a few channels.
    batch_size, _, height, width = planes.shape
    rows = planes.reshape(-1, 16, width).mean(1)
    blocks = rows.reshape(-1, 16).mean(1).reshape(batch_size, -1, height // 16, width // 16)
    return F.avg_pool2d(blocks, 9, 1, 4, count_include_pad=False)


def _upsample_statistic(values: Tensor) -> Tensor:
    return F.interpolate(F.interpolate(values, scale_factor=4, mode="bilinear"), scale_factor=4)


def normalize_local_contrast(planes: Tensor) -> Tensor:
    """Return bounded local z-scores, which are insensitive to uneven illumination and tiling."""
    centred = planes - _upsample_statistic(_compute_local_mean(planes))
    variance = _compute_local_mean(centred * centred).sum(1, keepdim=True)
    return F.softsign(centred * _upsample_statistic(0.4 / (variance + _MIN_CONTRAST**2).sqrt()))


class CellNetwork(nn.Module):
    """Maps a luminance plane, and optionally two chroma planes, to cell maps and cell sizes.

    The input's range is about 1, and its sides must be multiples of 32. The maps are foreground,
    distance and contact logits, each as four half-size channels: one per pixel of a 2x2 block.
    The sizes, at 1/8 of the input's size, are the mean and the log scale of a Laplace
    distribution of log2(size / ``REFERENCE_SIZE``).
    """

    def __init__(self) -> None:
        super().__init__()
        levels, first = list(pairwise(_CHANNELS)), _CHANNELS[0]
        downsamplers = [_create_block(_PLANE_COUNT, first, 6, 2)]
        downsamplers += [
            _create_block(fine, coarse, 4 if fine < 32 else 3, 2) for fine, coarse in levels
        ]
        self.encoder = nn.ModuleList(
            nn.Sequential(
                downsample,
                _create_block(width, width),
                *(_ResidualBlock(width) for _ in range(count)),
            )
            for downsample, width, count in zip(
                downsamplers, _CHANNELS, _RESIDUAL_COUNTS, strict=True
            )
        )
        self.projections = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in levels)
        self.decoder = nn.ModuleList(_create_block(fine, fine) for fine, _ in levels)
        self.head = nn.Conv2d(first, 12, 1)
        self.size_head = _create_block(_CHANNELS[_SIZE_LEVEL], 32, 1).append(nn.Conv2d(32, 2, 1))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        normalized = 4 * normalize_local_contrast(planes)
        features, skips = F.pad(normalized, (0, 0, 0, 0, 0, _PLANE_COUNT - planes.shape[1])), []
        with torch.autocast("cuda", torch.bfloat16, enabled=self.training and planes.is_cuda):
            for stage in self.encoder:
                skips.append(features := stage(features))
            for level in reversed(range(len(self.decoder))):
                upsampled = F.interpolate(self.projections[level](features), scale_factor=2)
                features = self.decoder[level](skips[level] + upsampled)
                if level == _SIZE_LEVEL:
                    sizes = self.size_head(features)
            return self.head(features), sizes
