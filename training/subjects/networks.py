"""Two networks with the same outputs: a head on the backbone's features, and one without them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.backbone import EMBEDDING_DIM, FEATURE_BLOCKS
from figureground.models.object_head import PIXELS_PER_PATCH
from training.blocks import GlobalContext, Residual, compute_positions
from training.layers import create_convolution

#: Pixels along the side of a patch: of the four maps, and of the vectors.
MAP_SCALE, VECTOR_SCALE = 4, 2
_INSTANCE_DIM, _SEGMENT_DIM = 14, 8
_VECTOR_DIM = _INSTANCE_DIM + _SEGMENT_DIM
_HEAD_WIDTH, _EMBEDDED_WIDTH = 192, 80


class Outputs(NamedTuple):
    #: The logits of figure, of object and of contour; and nearness, in layers.
    maps: Tensor
    #: Vectors whose squared distance, minus 3, is the logit of different objects or segments.
    instances: Tensor
    segments: Tensor


class _Decoder(nn.Module):
    """From features for each patch, and detail at twice that resolution, to the outputs."""

    def __init__(self, width: int, detail_width: int) -> None:
        super().__init__()
        self.split = nn.Conv2d(width, VECTOR_SCALE**2 * detail_width, 1)
        self.refine = Residual(detail_width)
        self.fine = nn.Conv2d(detail_width, 4 * (MAP_SCALE // VECTOR_SCALE) ** 2 + _VECTOR_DIM, 1)
        self.coarse = nn.Conv2d(width, 4 + _VECTOR_DIM, 1)

    def forward(self, patches: Tensor, detail: Tensor) -> Outputs:
        features = self.refine(F.relu(F.pixel_shuffle(self.split(patches), VECTOR_SCALE) + detail))
        fine = self.fine(F.relu(features)).float().contiguous()
        coarse = self.coarse(patches).float().contiguous()
        maps = F.pixel_shuffle(fine[:, :-_VECTOR_DIM], MAP_SCALE // VECTOR_SCALE)
        maps = maps + F.interpolate(coarse[:, :4], scale_factor=MAP_SCALE, mode="bilinear")
        vectors = F.interpolate(coarse[:, 4:], scale_factor=VECTOR_SCALE, mode="bilinear")
        vectors = 0.3 * (fine[:, -_VECTOR_DIM:] + vectors)
        # Two entries are offsets from the pixel's position, which separates similar objects.
        positions = compute_positions(vectors)
        instances, segments = (
            torch.cat([part[:, :2] + gain * positions, part[:, 2:]], 1)
            for part, gain in zip(
                vectors.split([_INSTANCE_DIM, _SEGMENT_DIM], 1), (3, 2), strict=True
            )
        )
        return Outputs(maps, instances, segments)


class Head(nn.Module):
    """``pixels`` is RGB in [-0.5, 0.5]; ``patches`` has its channels last."""

    def __init__(self) -> None:
        super().__init__()
        self.patches, self.whole = (
            nn.Linear(len(FEATURE_BLOCKS) * EMBEDDING_DIM, _HEAD_WIDTH) for _ in range(2)
        )
        self.dropout = nn.Dropout2d(0.05)
        self.context = GlobalContext(_HEAD_WIDTH, 2, pool_size=2)
        self.detail = create_convolution(3, 48, 6, PIXELS_PER_PATCH // VECTOR_SCALE)
        self.decoder = _Decoder(_HEAD_WIDTH, 48)

    def forward(self, pixels: Tensor, patches: Tensor, whole: Tensor) -> Outputs:
        features = self.patches(patches) + 0.3 * self.whole(whole)[:, None, None]
        features = self.context(self.dropout(features.permute(0, 3, 1, 2)))
        return self.decoder(features, self.detail(4 * pixels))


class EmbeddedNetwork(nn.Module):
    """``pixels`` is RGB in [-0.5, 0.5]."""

    def __init__(self) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            create_convolution(3, 16, 4, 2),
            nn.ReLU(),
            create_convolution(16, 40, 3, 2),
            nn.ReLU(),
            create_convolution(40, 40),
            nn.ReLU(),
        )
        self.patches = nn.Sequential(
            create_convolution(40, _EMBEDDED_WIDTH, 3, 2),
            nn.ReLU(),
            Residual(_EMBEDDED_WIDTH),
            nn.ReLU(),
        )
        self.down = nn.Sequential(
            create_convolution(_EMBEDDED_WIDTH, 128, 3, 2), nn.ReLU(), Residual(128)
        )
        self.context = GlobalContext(128, 3, pool_size=1)
        self.up = create_convolution(128, _EMBEDDED_WIDTH, 1)
        self.mix = Residual(_EMBEDDED_WIDTH, 1)
        self.decoder = _Decoder(_EMBEDDED_WIDTH, 40)
        self.imitation = nn.Conv2d(_EMBEDDED_WIDTH, EMBEDDING_DIM, 1)  # only for training

    def encode_features(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        detail = self.detail(4 * pixels)
        patches = self.patches(detail)
        context = self.up(self.context(self.down(patches)))
        context = F.interpolate(context, patches.shape[2:], mode="bilinear")
        return self.mix(patches + context), detail

    def forward(self, pixels: Tensor) -> Outputs:
        return self.decoder(*self.encode_features(pixels))
