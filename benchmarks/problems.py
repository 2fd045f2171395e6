"""Input images and graphs for the benchmarks."""

import itertools

import numpy as np
from PIL import Image
from scipy import ndimage, sparse
from skimage.color import rgb2lab
from sklearn.neighbors import kneighbors_graph

from figureground.spectral.grid import GridGraph
from figureground.spectral.offsets import get_overlap_slices, list_offsets_within


def read_image(path) -> np.ndarray:
    return np.asarray(Image.open(path))


def save_large_photo(source, path):
    """Upscale the photo at ``source`` to 12 megapixels, add noise, and save it as a JPEG."""
    photo = Image.open(source).convert("RGB")
    scale = (12e6 / photo.width / photo.height) ** 0.5
    pixels = np.asarray(photo.resize([round(scale * side) for side in photo.size]))
    noise = np.random.default_rng(0).integers(-4, 5, pixels.shape, np.int16)
    Image.fromarray(np.uint8(np.clip(pixels + noise, 0, 255))).save(path, quality=92)
    return path


def build_photo_graph(image: np.ndarray, radius: float) -> GridGraph:
    """Connect pixels at distance d <= radius with weight exp(-d^2/72 - |delta Lab/100|^2/0.02)."""
    lab = rgb2lab(image) / 100
    offsets = list_offsets_within(radius)
    weights = np.zeros((len(offsets), *lab.shape[:2]))
    for weight_map, offset in zip(weights, offsets, strict=True):
        sources, targets = get_overlap_slices(weight_map.shape, offset)
        squared_distances = ((lab[sources] - lab[targets]) ** 2).sum(-1)
        weight_map[sources] = np.exp(-offset @ offset / 72 - squared_distances / 0.02)
    return GridGraph(weights, offsets)


def build_sparse_order(graph: GridGraph, strength: float) -> GridGraph:
    """Return an order of ``strength`` on the weakest 2% of the edges of ``graph``."""
    is_edge = graph.weights > 0
    is_weak = is_edge & (graph.weights < np.quantile(graph.weights[is_edge], 0.02))
    return GridGraph(strength * is_weak, graph.offsets)


def generate_volume(side: int) -> np.ndarray:
    """Return a cube of smooth blobs with Gaussian noise."""
    rng = np.random.default_rng(0)
    blobs = ndimage.gaussian_filter(rng.normal(size=(side,) * 3), 5)
    return (blobs > 1.5 * blobs.std()) + rng.normal(0, 0.1, blobs.shape)


def build_volume_graph(side: int) -> GridGraph:
    """Return the 6-connected graph of ``generate_volume(side)``."""
    voxels = generate_volume(side)
    differences = [np.diff(voxels, axis=axis, append=0) for axis in range(3)]
    return GridGraph(np.exp(-8 * np.square(differences)), np.eye(3))


def generate_neighbour_graph(node_count: int, dimension: int):
    """Return the 10-nearest-neighbour graph of eight overlapping Gaussians, and the true labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=node_count)
    planar_centres = 5.0 * np.indices((2, 4)).reshape(2, 8).T
    centres = 4.5 * np.eye(8, dimension) if dimension >= 8 else planar_centres
    points = centres[labels] + rng.normal(size=(node_count, dimension))
    directed = sparse.csr_array(kneighbors_graph(points, 10, n_jobs=-1))
    # scikit-learn's estimators require int32 indices.
    directed.indices, directed.indptr = sparse.safely_cast_index_arrays(directed)
    return directed + directed.T, labels


def generate_tree(node_count: int):
    """Return a random recursive tree: each node's parent is a random earlier node."""
    rng, children = np.random.default_rng(0), np.arange(1, node_count)
    edges = children, rng.integers(children)
    weights = rng.uniform(0.5, 1.5, node_count - 1)
    lower = sparse.csr_array((weights, edges), shape=(node_count, node_count))
    return lower + lower.T


def build_mosaic(photos: list[np.ndarray], side: int) -> np.ndarray:
    """Tile ``side`` x ``side`` photos of equal shape, so that detail per pixel stays constant."""
    tiles = itertools.cycle(photos)
    return np.vstack([np.hstack([next(tiles) for _ in range(side)]) for _ in range(side)])
