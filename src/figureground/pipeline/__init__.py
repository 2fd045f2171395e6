"""``Segmenter``, which composes the stages, and ``Scene``, which is its result."""
