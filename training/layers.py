"""Layers that several networks use."""

from torch import nn


def create_convolution(
    input_channels: int, output_channels: int, kernel_size: int = 3, stride: int = 1
) -> nn.Sequential:
    """Return a padded convolution followed by batch normalization, without an activation."""
    padding = (kernel_size - 1) // 2
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, kernel_size, stride, padding, bias=False),
        nn.BatchNorm2d(output_channels),
    )
