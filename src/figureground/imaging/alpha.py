"""Heuristics that classify an untagged fourth channel as alpha or as a measurement."""

import numpy as np

from figureground.runtime.arrays import Array


def is_alpha(channel: Array, colours: Array) -> bool:
    """Return whether ``channel``, of shape (...), is the opacity of ``colours``, (..., channels).

    Alpha is either mostly at full scale where it is nonzero, or zero only over a constant colour.
    A measured channel can be equally sparse, but its nonzero values are noisy, and the other
    channels still vary where it is zero.
    """
    maximum, is_zero = channel.max(), channel == 0
    if not (maximum > 0 and channel.min() >= 0):
        return False
    is_full_scale = maximum in (1, 255, 65535) and not (colours > 1.5 * float(maximum)).any()
    is_mostly_maximum = np.count_nonzero(channel == maximum) > np.count_nonzero(~is_zero) / 2
    if is_mostly_maximum and (is_full_scale or not is_zero.any()):
        return True
    hidden_colours = colours[is_zero]
    hides_one_colour = len(hidden_colours) and (hidden_colours == hidden_colours[0]).all()
    return bool(hides_one_colour and (is_mostly_maximum or is_smooth(channel)))


def is_smooth(channel: Array) -> bool:
    """Return whether 60% of the nonzero pixels have a negligible second difference along rows."""
    curvatures = abs(np.diff(channel.astype(np.float32), 2))[channel[..., 1:-1] != 0]
    return bool(np.count_nonzero(curvatures <= float(channel.max()) / 200) >= len(curvatures) * 0.6)
