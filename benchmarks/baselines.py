"""Other segmentation tools and eigensolvers, each with its best known settings."""

import os
import warnings
from functools import cache

import numpy as np
from PIL import Image
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, lobpcg, splu
from skimage import graph, segmentation

from figureground.models.backbone import PIXEL_MEAN, PIXEL_STD

_SAM_INPUT_SIZE = 1024


def run_skimage_normalized_cut(image: np.ndarray) -> np.ndarray:
    """Run the normalized cut with the settings of scikit-image's gallery example."""
    superpixels = segmentation.slic(image, compactness=30, n_segments=400)
    with warnings.catch_warnings(action="ignore"):
        region_graph = graph.rag_mean_color(image, superpixels, mode="similarity")
        return graph.cut_normalized(superpixels, region_graph, rng=0)


class SamPredictor:
    """SAM 2.1 tiny on one photo, with the interface of ``Scene.select``."""

    def __init__(self, image: np.ndarray) -> None:
        import torch

        self.shape = image.shape[:2]
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            self.features = load_sam_model("float32").get_image_embeddings(
                preprocess_for_sam(image)
            )

    def select(self, include=(), exclude=(), box=None) -> np.ndarray:
        import torch

        def convert_points(points):
            fractions = np.reshape(points, (-1, 2)) / self.shape
            return torch.tensor(_SAM_INPUT_SIZE * fractions[:, ::-1]).float()

        if clicks := [*include, *exclude]:
            prompt = {
                "input_points": convert_points(np.add(clicks, 0.5))[None, None],
                "input_labels": torch.tensor([[[1] * len(include) + [0] * len(exclude)]]),
            }
        else:
            prompt = {"input_boxes": convert_points(box).reshape(1, 1, 4)}
        # For a single click, SAM's authors recommend the best of three masks.
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            output = load_sam_model("float32")(
                image_embeddings=self.features, multimask_output=len(clicks) == 1, **prompt
            )
        logits = Image.fromarray(
            output.pred_masks[0, 0, output.iou_scores.argmax()].float().numpy()
        )
        return np.asarray(logits.resize(self.shape[::-1], Image.Resampling.BILINEAR)) > 0


def preprocess_for_sam(image: np.ndarray):
    """Return SAM's input tensor in channels-last memory format, which is faster on a CPU."""
    import torch

    resized = Image.fromarray(image).resize((_SAM_INPUT_SIZE,) * 2, Image.Resampling.BILINEAR)
    normalized = (np.asarray(resized) / np.float32(255) - PIXEL_MEAN) / PIXEL_STD
    return torch.from_numpy(normalized).permute(2, 0, 1)[None]


@cache
def load_sam_model(dtype: str):
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from transformers import Sam2Model

    return Sam2Model.from_pretrained("facebook/sam2.1-hiera-tiny", dtype=dtype)


def run_grabcut(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """``seeds`` is 1 on the object, 2 on the background and 0 elsewhere."""
    import cv2

    state = np.choose(seeds, [cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD]).astype(np.uint8)
    cv2.grabCut(image, state, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return state % 2 == 1


def run_random_walker(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return segmentation.random_walker(image, seeds, mode="cg_mg", channel_axis=-1) == 1


# Each eigensolver returns the ``count`` leading vectors of the pencil (numerator, diag(degree)).


def assemble_pencil(weights, order=None, angle=None):
    """Build (numerator, degree) from the arguments of ``embed``, using only SciPy."""
    graphs = weights if isinstance(weights, list) else [weights]
    is_signed = [np.iscomplexobj(matrix) or matrix.data.min() < 0 for matrix in graphs]
    degree = sum(
        (abs(matrix) if signed else matrix).sum(axis=1)
        for matrix, signed in zip(graphs, is_signed, strict=True)
    )
    sparsest, *remaining = sorted(graphs, key=lambda matrix: matrix.nnz)
    numerator = sum(remaining, sparsest)
    if any(is_signed) and np.isrealobj(numerator):
        numerator = numerator + sparse.diags_array((degree - numerator.sum(axis=1)) / 2)
    if angle is not None:
        rotated = np.cos(angle) * abs(order) + 1j * np.sin(angle) * order
        return numerator + rotated, degree + abs(order).sum(axis=1)
    return (numerator if order is None else numerator + 1j * order), degree


def _normalize_pencil(numerator, degree):
    scaling = sparse.diags_array(degree**-0.5)
    return scaling, sparse.csr_array(scaling @ numerator @ scaling)


def _sample_initial_vectors(matrix, *trailing_shape):
    shape = (matrix.shape[0], *trailing_shape)
    return np.random.default_rng(0).normal(size=shape).astype(matrix.dtype)


def solve_with_lapack(numerator, degree, count, tol):
    scaling, node_count = degree[:, None] ** -0.5, len(degree)
    matrix = numerator.toarray() * scaling * scaling.T
    return scaling * linalg.eigh(matrix, subset_by_index=[node_count - count, node_count - 1])[1]


def solve_with_lanczos(numerator, degree, count, tol):
    scaling, matrix = _normalize_pencil(numerator, degree)
    return (
        scaling @ eigsh(matrix, count, which="LA", tol=tol, v0=_sample_initial_vectors(matrix))[1]
    )


def solve_with_shift_invert(numerator, degree, count, tol):
    """Use SuperLU in symmetric mode. Valid only if no eigenvalue exceeds 1."""
    scaling, matrix = _normalize_pencil(numerator, degree)
    shifted = (sparse.eye_array(len(degree)) * (1 + 1e-6) - matrix).tocsc()
    factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    inverse = LinearOperator(matrix.shape, factors.solve, dtype=matrix.dtype)
    return scaling @ eigsh(inverse, count, tol=tol, v0=_sample_initial_vectors(matrix))[1]


def solve_with_lobpcg_amg(numerator, degree, count, tol):
    import pyamg

    scaling, matrix = _normalize_pencil(numerator, degree)
    laplacian = sparse.csr_array(sparse.eye_array(len(degree)) * (1 + 1e-7) - matrix)
    near_null_vector = np.sqrt(degree)[:, None].astype(matrix.dtype)
    multigrid = pyamg.smoothed_aggregation_solver(
        laplacian, near_null_vector, strength=("symmetric", {"theta": 0.01})
    )
    initial = _sample_initial_vectors(matrix, count)
    initial[:, :1] = near_null_vector
    with warnings.catch_warnings(action="ignore"):
        cycle = multigrid.aspreconditioner()
        return scaling @ lobpcg(laplacian, initial, M=cycle, tol=tol, largest=False, maxiter=200)[1]


def solve_with_scikit_learn(numerator, degree, count, tol):
    """Valid only for non-negative weights without self-loops."""
    from sklearn.manifold import spectral_embedding

    with warnings.catch_warnings(action="ignore"):
        return spectral_embedding(
            numerator, n_components=count, eigen_tol=tol, drop_first=False, random_state=0
        )
