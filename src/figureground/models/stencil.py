"""The pixel offsets for which the contour network predicts affinities, in training and use."""

#: (row, column) offsets that are evaluated at every pixel.
LOCAL_OFFSETS = ((0, 1), (1, 0))

#: Offsets that are evaluated on a lattice of ``LONG_RANGE_STRIDE``, of which each is a multiple.
LONG_RANGE_OFFSETS = tuple(
    (dy * distance, dx * distance)
    for distance in (4, 8, 16, 32, 64)
    for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))
)
LONG_RANGE_STRIDE = 4
