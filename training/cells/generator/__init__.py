"""Generated microscopy images with their labels, for the modalities that the real data lacks."""
