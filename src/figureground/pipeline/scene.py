"""``Scene``: the result of ``segment``."""

import io
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from figureground.editing.graph import SceneGraph
from figureground.editing.selection import Selector
from figureground.models.store import get_bundled_models
from figureground.pipeline.overview import render_overview
from figureground.pipeline.scene_file import encode_scene_fields, read_scene_fields
from figureground.pipeline.tables import Table, build_object_table, build_segment_table
from figureground.runtime.arrays import Array, map_labels_to_values, require_positive_integer
from figureground.runtime.atomic import write_atomically
from figureground.segmentation.adjacency import RegionAdjacency
from figureground.segmentation.layers import assign_layers
from figureground.segmentation.majority import find_majority_values
from figureground.segmentation.objects import Objects
from figureground.segmentation.reassignment import reassign_superpixels, validate_replacement
from figureground.segmentation.routing import RoutingDecision
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.segmentation.tree import MergeTree
from figureground.spectral.angular import LAYER_ANGLE

type Cycles = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """An image's segments, objects, figure and depth order.

    Every map has the image's spatial shape and is 0 outside the mask. Larger is nearer.
    Maps are rendered on first access from the ``atom_*`` arrays, which have a row per superpixel.

    Attributes
    ----------
    cues
        The name of the cue that was used.
    confidence, object_confidence
        The expected IoU of ``figure``, and of each object, (m,), as estimated by the cue.
    cycles
        Occlusion cycles: tuples of labels, each in front of the next. The last link was dropped.
    atoms
        The superpixel index of each pixel, from 0; -1 outside the mask.
    preview
        (rows, columns, 3) uint8: a thumbnail of the image, or of a volume's middle slice.
    routing
        The image type, its probability and any fallback. None for a scene read by ``load``.
    """

    cues: str
    atoms: Array
    tree: MergeTree
    atom_labels: Array
    atom_objects: Array
    atom_figure: Array
    atom_layers: Array
    atom_phase: Array
    atom_magnitude: Array
    atom_vectors: Array  #: the figure score, then the grouping eigenvectors
    atom_identity: Array  #: the instance embedding, which has no columns for some cues
    atom_colours: Array
    confidence: float
    object_confidence: Array
    cycles: Cycles
    preview: Array
    routing: RoutingDecision | None = None

    @cached_property
    def labels(self) -> Array:
        """Connected segments 1..n in row-major order or, with seeds, the seeds' values."""
        return map_labels_to_values(self.atom_labels, self.atoms)

    @cached_property
    def objects(self) -> Array:
        """0 on the background, and objects 1..m in order of prominence."""
        return map_labels_to_values(self.atom_objects, self.atoms)

    @cached_property
    def layers(self) -> Array:
        """``phase`` quantized from 0; constant on each object and each other default segment."""
        return map_labels_to_values(self.atom_layers, self.atoms)

    @cached_property
    def phase(self) -> Array:
        """Depth: the unwrapped phase of the Hermitian eigenvector, about pi/8 per occlusion."""
        return map_labels_to_values(self.atom_phase, self.atoms)

    @cached_property
    def figure(self) -> Array:
        """The subject, a union of objects; all False if there is none."""
        return map_labels_to_values(self.atom_figure, self.atoms)

    @cached_property
    def embedding(self) -> Array:
        """On the last axis: ``phase``, the figure score, and up to 16 grouping eigenvectors."""
        vectors = np.column_stack([self.atom_phase, self.atom_vectors])
        return map_labels_to_values(vectors, self.atoms)

    @cached_property
    def boundaries(self) -> Array:
        """Strength in [0, 1] on the pixel before each border; closed at every threshold."""
        heights = self.tree.compute_merge_heights(self._superpixels.pairs)
        return self._superpixels.draw_boundaries(heights)

    def cut(self, n_segments: int | None = None, threshold: float | None = None) -> Array:
        """Return labels 1..n for ``n_segments`` segments, or for boundaries above ``threshold``.

        Cuts are nested, and solve no eigenproblem.
        """
        return map_labels_to_values(cut_tree(self.tree, n_segments, threshold) + 1, self.atoms)

    def select(
        self,
        include: ArrayLike = (),
        exclude: ArrayLike = (),
        box: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
    ) -> Array:
        """Return a new bool mask: ``mask`` corrected by clicks or strokes. No network runs.

        A click changes only a connected area around it, and nothing if it is already correct.
        The result agrees with every click and stroke.

        Parameters
        ----------
        include, exclude
            Clicks as (row, column), or brush strokes as a bool map. In a volume, each click
            starts with its slice.
        box
            (top, left, bottom, right), with exclusive stops, or six numbers in a volume. Its
            subject is added to ``mask`` before the clicks apply.
        mask
            The selection to correct. By default it is empty or, given only ``exclude``, ``figure``.
        """
        return self._selector.select(include, exclude, box, mask)

    def replace_figure(self, figure: ArrayLike, objects: ArrayLike | None = None) -> Scene:
        """Return a scene whose ``figure`` is exactly this mask, with every other map to match.

        An object joins the figure if the mask covers half of it, and leaves if the mask covers
        under a tenth. Other pixels of the mask go to the nearest object of the figure, and pixels
        removed from the figure go to the background. ``objects`` is a label map that replaces the
        scene's objects first. Objects and segments are renumbered; ``confidence`` is unchanged.
        """
        mask, object_map = validate_replacement(figure, objects, self.atoms.shape)
        if object_map is None and np.array_equal(mask, self.figure):
            return self
        is_figure = np.bincount(self.atom_objects, self.atom_figure) > 0
        old_objects = Objects(self.atom_objects, is_figure, self.object_confidence)
        superpixels, origin, tree, new_objects = reassign_superpixels(
            self.atoms, self.tree, old_objects, mask, object_map
        )
        labels, segments = self._transfer_labels(tree, origin)
        atom_figure, vectors = new_objects.is_figure[new_objects.labels], self.atom_vectors[origin]
        is_switched = atom_figure != self.atom_figure[origin]
        vectors[is_switched, 0] = atom_figure[is_switched]
        phase = self.atom_phase[origin] - self.atom_phase[origin].min()
        old_labels, old_segment = np.unique(self.atom_labels[origin], return_inverse=True)
        successors = find_majority_values(old_segment, labels, superpixels.size)
        return replace(
            self,
            atoms=superpixels.regions,
            tree=tree,
            atom_labels=labels,
            atom_objects=new_objects.labels,
            atom_figure=atom_figure,
            atom_layers=assign_scene_layers(superpixels, segments, new_objects.labels, phase),
            atom_phase=phase,
            atom_magnitude=self.atom_magnitude[origin],
            atom_vectors=vectors,
            atom_identity=self.atom_identity[origin],
            atom_colours=self.atom_colours[origin],
            object_confidence=new_objects.confidence.astype(np.float32),
            cycles=relabel_cycles(self.cycles, old_labels, successors),
        )

    def linkage(self) -> Array:
        """Return the hierarchy as a SciPy linkage matrix whose leaves are the ``atoms``."""
        return self.tree.to_linkage()

    def table(self) -> Table:
        """Return each segment's label, area, majority layer by area, mean phase and neighbours."""
        return build_segment_table(
            self._superpixels, self.atom_labels, self.atom_layers, self.atom_phase
        )

    def object_table(self) -> Table:
        """Return each object's number, area, box (as for ``select``), centroid, layer, mean phase,
        membership of the figure, and confidence."""
        return build_object_table(
            self._superpixels,
            self.atom_objects,
            self.atom_layers,
            self.atom_phase,
            self.atom_figure,
            self.object_confidence,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the scene as one ``.npz`` file, which ``figureground.load`` reads."""
        write_atomically(Path(path), encode_scene(self))

    def __repr__(self) -> str:
        return (
            f"Scene(shape={self.atoms.shape}, segments={len(np.unique(self.atom_labels))}, "
            f"objects={self.atom_objects.max()}, layers={len(np.unique(self.atom_layers))})"
        )

    def _repr_png_(self) -> bytes:
        Image.fromarray(render_overview(self)).save(buffer := io.BytesIO(), "PNG", compress_level=1)
        return buffer.getvalue()

    def _transfer_labels(self, tree: MergeTree, origin: Array) -> tuple[Array, Array]:
        """Return the labels for a new ``tree`` by this scene's rule, and the units of layers."""
        segments = cut_tree(tree, None, DEFAULT_HEIGHT) + 1
        if np.array_equal(self.atom_labels, cut_tree(self.tree, None, DEFAULT_HEIGHT) + 1):
            return segments, segments
        n_segments = int(self.atom_labels.max())
        if np.array_equal(self.atom_labels, self.tree.cut(n_segments) + 1):
            return tree.cut(n_segments) + 1, segments
        return self.atom_labels[origin], self.atom_labels[origin]  # the values of seeds

    @cached_property
    def _superpixels(self) -> RegionAdjacency:
        return RegionAdjacency(self.atoms)

    @cached_property
    def _selector(self) -> Selector:
        graph = SceneGraph(
            self._superpixels,
            self.tree,
            self.atom_objects,
            self.atom_figure,
            figure_score=self.atom_vectors[:, 0].astype(np.float32),
            phase=self.atom_phase,
            embeddings=self.atom_identity.astype(np.float32),
            colours=self.atom_colours.astype(np.float32),
        )
        return Selector(graph, get_bundled_models())


def load(path: str | os.PathLike[str]) -> Scene:
    """Read a scene that ``Scene.save`` or the command wrote, in any released format version."""
    return Scene(**read_scene_fields(Path(path)))


def encode_scene(scene: Scene) -> bytes:
    """Return the contents of ``scene.npz``. Equal scenes give equal bytes."""
    return encode_scene_fields(vars(scene))


def cut_tree(tree: MergeTree, n_segments: int | None, threshold: float | None) -> Array:
    """Return each superpixel's segment, from 0. Warns if ``n_segments`` is not attainable."""
    if (n_segments is None) == (threshold is None):
        raise ValueError(
            f"pass exactly one of n_segments and threshold; got {n_segments} and {threshold}"
        )
    if threshold is None:
        expected_count = require_positive_integer(n_segments, "n_segments")
    elif 0 <= threshold <= 1:
        expected_count = tree.count_regions_above(threshold)
    else:
        raise ValueError(f"threshold must lie between 0 and 1; got {threshold}")
    segments = tree.cut(expected_count)
    if (count := segments.max() + 1) != expected_count:
        reason = (
            "the image has no finer structure"
            if count < expected_count
            else f"the mask has {count} disconnected parts"
        )
        warnings.warn(f"made {count} segments, not {expected_count}: {reason}", stacklevel=3)
    return segments


def assign_scene_layers(
    superpixels: RegionAdjacency, segments: Array, objects: Array, phase: Array
) -> Array:
    """Return each superpixel's layer, constant on each object and on each other segment."""
    units = np.where(objects > 0, -objects, segments)
    return assign_layers(superpixels, units, phase / LAYER_ANGLE)


def relabel_cycles(cycles: Iterable[Sequence[int]], old_labels: Array, new_labels: Array) -> Cycles:
    """Map ``cycles`` to ``new_labels``; keep the distinct cycles of at least three segments."""
    if not (cycles := list(cycles)):
        return ()
    mapping = dict(zip(old_labels.tolist(), new_labels.tolist(), strict=True))
    mapped = (
        tuple(dict.fromkeys(mapping[label] for label in cycle if label in mapping))
        for cycle in cycles
    )
    return tuple(dict.fromkeys(cycle for cycle in mapped if len(cycle) > 2))
