"""Shape selection from the interaction of region and boundary graphs."""
