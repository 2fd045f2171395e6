"""The clustering pipeline as a scikit-learn estimator."""

from figureground.clustering.estimator.normalized_cut import NormalizedCut

__all__ = ["NormalizedCut"]
