"""A small U-Net that predicts pairwise affinities and depth order."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.stencil import LOCAL_OFFSETS, LONG_RANGE_OFFSETS, LONG_RANGE_STRIDE
from training.layers import create_convolution

_CHANNELS = (32, 64, 96, 112, 112)
_EMBEDDING_DIM = 15


class _EncoderStage(nn.Module):
    """A strided convolution followed by a residual branch of ``depth`` convolutions."""

    def __init__(self, input_channels: int, channels: int, kernel_size: int, depth: int) -> None:
        super().__init__()
        self.downsample = create_convolution(input_channels, channels, kernel_size, stride=2)
        self.residual = nn.Sequential()
        for _ in range(depth):
            self.residual.extend([nn.ReLU(), create_convolution(channels, channels)])

    def forward(self, features: Tensor) -> Tensor:
        features = self.downsample(features)
        return F.relu(features + self.residual(features))


class _DecoderStage(nn.Module):
    """Upsamples coarse features and fuses them with the skip connection."""

    def __init__(self, coarse_channels: int, fine_channels: int) -> None:
        super().__init__()
        self.projection = create_convolution(coarse_channels, fine_channels, 1)
        self.fusion = create_convolution(fine_channels, fine_channels)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        upsampled = F.interpolate(self.projection(coarse), scale_factor=2)
        return F.relu(self.fusion(F.relu(fine + upsampled)))


def gather_neighbours(maps: Tensor) -> list[Tensor]:
    """Shift lattice ``maps`` by each of ``LONG_RANGE_OFFSETS``, with zero padding."""
    offsets = [(dy // LONG_RANGE_STRIDE, dx // LONG_RANGE_STRIDE) for dy, dx in LONG_RANGE_OFFSETS]
    padding = max(abs(component) for offset in offsets for component in offset)
    height, width = maps.shape[-2:]
    padded = F.pad(maps, (padding, padding, 0, padding))
    return [
        padded[..., dy : dy + height, padding + dx : padding + dx + width] for dy, dx in offsets
    ]


class ContourNetwork(nn.Module):
    """Maps RGB in [-0.5, 0.5] to three tensors of logits.

    - Local, per pixel: "near a contour", then "different segments" for each of ``LOCAL_OFFSETS``.
    - Split, on the lattice: "different segments" for each of ``LONG_RANGE_OFFSETS``.
    - Order, on the lattice: "the source is in front" for each of ``LONG_RANGE_OFFSETS``.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [_EncoderStage(3, _CHANNELS[0], 6, 1)]
            + [_EncoderStage(fine, coarse, 3, 2) for fine, coarse in pairwise(_CHANNELS)]
        )
        self.decoder = nn.ModuleList(
            _DecoderStage(coarse, fine) for fine, coarse in pairwise(_CHANNELS)
        )
        self.local_head = nn.Conv2d(_CHANNELS[0], 4 * (1 + len(LOCAL_OFFSETS)), 3, padding=1)
        self.subsample = create_convolution(_CHANNELS[0], _CHANNELS[1], 3, stride=2)
        self.lattice_channels = [len(LONG_RANGE_OFFSETS)] * 3 + [_EMBEDDING_DIM, 1, 1]
        self.lattice_head = nn.Conv2d(_CHANNELS[1], sum(self.lattice_channels), 1)

    def forward(self, image: Tensor, is_upright: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        levels = [image * 4]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        for index in reversed(range(len(self.decoder))):
            levels[index + 1] = self.decoder[index](levels[index + 2], levels[index + 1])
        local = F.pixel_shuffle(self.local_head(levels[1]).float(), 2)
        lattice = self.lattice_head(F.relu(self.subsample(levels[1]) + levels[2]))
        outputs = lattice.float().contiguous().split(self.lattice_channels, dim=1)
        split, order, upright_order, embedding, depth, upright_depth = outputs
        # Distant pairs are predicted better from two embeddings than from the source pixel alone.
        differences = (embedding - neighbour for neighbour in gather_neighbours(embedding))
        distances = torch.stack([(difference * difference).sum(1) for difference in differences], 1)
        # Terms that depend on the direction of gravity are learned from upright samples only.
        depth = depth + is_upright * upright_depth
        depth_difference = depth - torch.cat(gather_neighbours(depth), 1)
        order = order + is_upright * upright_order + depth_difference
        return local, split + 0.25 * distances - 2, order
