"""Applications: the command and the napari plug-in."""
