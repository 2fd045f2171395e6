"""Graphs, their matrix pencil, the cut criteria and the eigensolver. No images and no files."""

import lazy_loader

# ``figureground.criteria`` and ``figureground.edgels`` resolve through these attributes.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["criteria", "edgels"])
