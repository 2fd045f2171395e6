"""The refiner, and the small U-Net that it shares with the edge decoder."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from figureground.models.refiner import INPUT_CHANNEL_COUNT
from training.blocks import Residual
from training.layers import create_convolution


class UNet(nn.Module):
    """From channels in [0, 1] to outputs that start at 0. Level i has stride 2 ** (i + 1)."""

    def __init__(self, input_count: int, widths: tuple[int, ...], output_count: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(create_convolution(input_count, widths[0], 4, 2), nn.ReLU())
        self.encoders = nn.ModuleList(
            nn.Sequential(
                create_convolution(fine, coarse, 3, 2), nn.ReLU(), Residual(coarse), nn.ReLU()
            )
            for fine, coarse in pairwise(widths)
        )
        self.laterals = nn.ModuleList(
            create_convolution(coarse, fine, 1) for fine, coarse in pairwise(widths)
        )
        self.decoders = nn.ModuleList(
            nn.Sequential(Residual(width), nn.ReLU()) for width in widths[:-1]
        )
        self.pixels = nn.Conv2d(input_count, widths[0], 4, 2, 1)
        self.gate = nn.Conv2d(widths[0], widths[0], 1)
        self.out = nn.Conv2d(widths[0], 4 * output_count, 1)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, pixels: Tensor) -> Tensor:
        inputs = 4 * pixels - 2
        levels = [self.stem(inputs)]
        for encoder in self.encoders:
            levels.append(encoder(levels[-1]))
        features = levels[-1]
        for index in reversed(range(len(self.decoders))):
            upsampled = F.interpolate(self.laterals[index](features), scale_factor=2.0)
            features = self.decoders[index](levels[index] + upsampled)
        # The product makes the output a local linear function of the input pixels.
        return F.pixel_shuffle(self.out(features + self.gate(features) * self.pixels(inputs)), 2)


class RefinerNetwork(UNet):
    """From the channels of ``stack_crop_inputs`` to logits. It starts as a copy of the mask."""

    def __init__(self) -> None:
        super().__init__(INPUT_CHANNEL_COUNT, (16, 32, 48, 64, 64), 1)

    def forward(self, pixels: Tensor) -> Tensor:
        return 4 * pixels[:, 3:4] - 2 + 2 * super().forward(pixels)
