"""Reference implementations, synthetic images and label comparisons."""

import io

import numpy as np
from PIL import Image
from scipy import linalg, sparse
from skimage import measure


def to_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def build_dense_pencil(graphs, order=None, angle=None):
    """Return the pencil's numerator matrix and degree vector, computed from the definition."""
    graphs = [to_dense(weights) for weights in graphs]
    if angle is not None:
        graphs.append(abs(to_dense(order)) * np.exp(1j * angle * np.sign(to_dense(order))))
    numerator = sum(
        weights if np.iscomplexobj(weights) else weights - np.diag(np.minimum(weights, 0).sum(1))
        for weights in graphs
    )
    if order is not None and angle is None:
        numerator = numerator + 1j * to_dense(order)
    return numerator, sum(abs(weights).sum(1) for weights in graphs)


def compute_reference_eigenvalues(numerator, degree):
    root = np.sqrt(degree[degree > 0])
    return linalg.eigvalsh(numerator[degree > 0][:, degree > 0] / root / root[:, None])[::-1]


def make_discs(count, side=96, seed=0):
    """Return a noisy image of separate discs, and their labels."""
    y, x = np.mgrid[:side, :side] / side
    truth = np.zeros((side, side), int)
    for label, centre in enumerate([(0.28, 0.28), (0.7, 0.68), (0.25, 0.75)][:count], 1):
        truth[np.hypot(y - centre[0], x - centre[1]) < 0.16] = label
    noise = np.random.default_rng(seed).normal(0, 0.02, truth.shape)
    return np.array([0.2, 0.8, 0.6, 0.9])[truth] + noise, truth


def is_same_partition(first, second):
    pair_count = np.unique(np.stack([np.ravel(first), np.ravel(second)]), axis=1).shape[1]
    return pair_count == len(np.unique(first)) == len(np.unique(second))


def is_connected(labels):
    return measure.label(labels, connectivity=1).max() == len(np.unique(labels[labels > 0]))


def is_nested(fine, coarse):
    return np.unique(np.stack([fine.ravel(), coarse.ravel()]), axis=1).shape[1] == len(
        np.unique(fine)
    )


def compress_jpeg(image, quality):
    pixels = Image.fromarray(np.uint8(np.rint(image).clip(0, 255)))
    pixels.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))
