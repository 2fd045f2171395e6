"""Residual and attention blocks of the head, the embedded network and the refiner."""

import torch
from torch import Tensor, nn

from training.layers import create_convolution

_HEAD_DIM = 64


def compute_positions(features: Tensor) -> Tensor:
    """Each pixel's row and column, from -1 to 1 over the frame."""
    ones = torch.ones_like(features[:1, :1], dtype=torch.float32)
    return torch.cat(
        [(2 * ones.cumsum(axis) - 1) / ones.sum(axis, keepdim=True) - 1 for axis in (2, 3)], 1
    )


class Residual(nn.Module):
    def __init__(self, width: int, second_kernel_size: int = 3) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            create_convolution(width, width),
            nn.ReLU(),
            create_convolution(width, width, second_kernel_size),
        )
        nn.init.constant_(self.branch[2][1].weight, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.branch(features)


class _Attention(nn.Module):
    """Each pixel attends to the whole map, averaged in blocks of side ``pool_size``."""

    def __init__(self, width: int, pool_size: int) -> None:
        super().__init__()
        self.norm, self.pool = nn.BatchNorm2d(width), nn.AvgPool2d(pool_size, ceil_mode=True)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, features: Tensor) -> Tensor:
        normalised = self.norm(features)
        tokens, pooled = normalised.permute(0, 2, 3, 1), self.pool(normalised).permute(0, 2, 3, 1)
        head_count = self.out.in_features // _HEAD_DIM
        query, key, value = (
            projected.reshape(features.shape[0], -1, head_count, _HEAD_DIM).transpose(1, 2)
            for projected in (self.query(tokens) / 8, self.key(pooled), self.value(pooled))
        )
        attended = ((query @ key.transpose(2, 3)).softmax(3) @ value).transpose(1, 2)
        return features + self.out(attended.reshape(tokens.shape)).permute(0, 3, 1, 2)


class GlobalContext(nn.Module):
    """A position embedding, then ``depth`` pairs of attention and convolution."""

    def __init__(self, width: int, depth: int, pool_size: int) -> None:
        super().__init__()
        self.position = nn.Conv2d(10, width, 1)
        self.blocks = nn.Sequential()
        for _ in range(depth):
            self.blocks.extend(nn.Sequential(_Attention(width, pool_size), Residual(width, 1)))

    def forward(self, features: Tensor) -> Tensor:
        positions = compute_positions(features)
        waves = [wave(positions * rate) for wave in (torch.sin, torch.cos) for rate in (2, 5)]
        return self.blocks(features + self.position(torch.cat([positions, *waves], 1)))
