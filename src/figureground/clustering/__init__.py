"""Clustering of plain, signed and directed graphs, and of samples.

``pipeline`` composes the steps. ``symmetric`` and ``directed`` propose partitions from the pencils
of the symmetric and the skew-symmetric part of the weights. ``block_model`` scores them, and
``selection`` picks one. ``estimator`` wraps the pipeline for scikit-learn.
"""
