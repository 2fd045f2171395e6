"""From an image's evidence to superpixels, a merge hierarchy, objects, the figure and depth."""
