"""The napari plug-in. It needs the [napari] extra."""
