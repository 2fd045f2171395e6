"""The router: one small convolutional tower for each view, at about 16 million multiplications."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from figureground.imaging.views import Views
from figureground.models.router import ROUTER_CLASSES
from training.layers import create_convolution

_CHANNELS = (16, 32, 48, 64, 64)
_STRIDES = (2, 2, 1, 2)
#: Contrast below this fraction of the image's range is not amplified.
_MIN_CONTRAST = 0.005


class ViewEncoder(nn.Module):
    """Maps (N, 3, 64, 64) colours to the mean and the maximum of each feature."""

    def __init__(self) -> None:
        super().__init__()
        convolutions = [create_convolution(4, _CHANNELS[0], 4, 2)] + [
            create_convolution(inputs, outputs, 3, stride)
            for (inputs, outputs), stride in zip(pairwise(_CHANNELS), _STRIDES, strict=True)
        ]
        self.layers = nn.Sequential(
            *(layer.append(nn.ReLU(inplace=True)) for layer in convolutions)
        )

    def forward(self, colours: Tensor) -> Tensor:
        # The fourth channel is the local contrast, which padding or an offset does not change.
        grey = colours.mean(1, keepdim=True)
        detail = grey - F.interpolate(F.avg_pool2d(grey, 8), scale_factor=8, mode="bilinear")
        scale = F.interpolate(F.avg_pool2d(detail.abs(), 32), scale_factor=32) + _MIN_CONTRAST
        inputs = torch.cat([2 * colours, 3 * F.softsign(detail / (3 * scale))], 1)
        features = self.layers(inputs.contiguous(memory_format=torch.channels_last))
        return torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1)


class RouterNetwork(nn.Module):
    """Maps ``Views`` to one logit for each of ``ROUTER_CLASSES``."""

    def __init__(self) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(ViewEncoder() for _ in Views._fields)
        feature_count = 2 * _CHANNELS[-1]
        self.head = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(len(self.encoders) * feature_count, 64),
            nn.ReLU(),
            nn.Linear(64, len(ROUTER_CLASSES)),
        )
        self.view_head = nn.Linear(feature_count, len(ROUTER_CLASSES))

    def forward(self, *views: Tensor) -> Tensor:
        """In training, return (1 + views, N, classes): also the logits of each view alone."""
        features = [encode(view) for encode, view in zip(self.encoders, views, strict=True)]
        logits = self.head(torch.cat(features, 1))
        return torch.stack([logits, *map(self.view_head, features)]) if self.training else logits
