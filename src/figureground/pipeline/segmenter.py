"""``Segmenter``: the one implementation of the path from a normalized image to a ``Scene``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import ArrayLike

from figureground.imaging.normalize import NormalizedImage, normalize_image
from figureground.models.config import MergeParameters, ModelConfig
from figureground.models.store import Models, get_bundled_models
from figureground.pipeline.assembly import assemble_scene
from figureground.pipeline.features import ImageFeatures, extract_cell_features, extract_features
from figureground.pipeline.scene import Scene
from figureground.runtime.arrays import Array
from figureground.runtime.blas import limit_blas_threads
from figureground.runtime.timing import time_stage
from figureground.segmentation.analysis import Analysis, Draft, build_draft
from figureground.segmentation.baselines import randomize_coordinates
from figureground.segmentation.cells.evidence import compute_cell_evidence
from figureground.segmentation.cues.affinities import compute_affinity_evidence
from figureground.segmentation.cues.background_prior import compute_background_evidence
from figureground.segmentation.cues.custom import CustomCue, compute_custom_evidence
from figureground.segmentation.cues.nearness import compute_nearness_evidence
from figureground.segmentation.cues.objects import compute_object_evidence
from figureground.segmentation.cues.outlines import compute_outline_evidence
from figureground.segmentation.cues.tile_grid import create_tile_boundary
from figureground.segmentation.cues.transparency import compute_transparency_evidence
from figureground.segmentation.evidence import Evidence
from figureground.segmentation.hierarchy import EmbeddedSuperpixels
from figureground.segmentation.routing import RoutingDecision, route_image
from figureground.segmentation.seeds import Seeds
from figureground.segmentation.superpixels import NodeType, embed_superpixels
from figureground.spectral.grid import GridGraph


@dataclass(frozen=True)
class Segmenter:
    """Segments images in two steps. The first uses only ``models``, and the second ``config``.

    >>> import numpy as np
    >>> segmenter = Segmenter.from_models()
    >>> image = normalize_image(np.pad(np.ones((20, 20)), 20), None, None, None)
    >>> features = segmenter.encode_image(image)
    >>> features.routing.image_type
    'drawing'
    >>> segmenter.segment_features(features)
    Scene(shape=(60, 60), segments=2, objects=1, layers=2)
    """

    models: Models
    config: ModelConfig

    @classmethod
    def from_models(cls, models: Models | None = None) -> Self:
        """Use ``models``, by default the bundled ones, with the configuration fitted for them."""
        models = models or get_bundled_models()
        return cls(models, models.config)

    @limit_blas_threads()
    def encode_image(
        self,
        image: NormalizedImage,
        cues: str = "auto",
        full_size: bool = False,
        select_nuclei: bool = False,
    ) -> ImageFeatures:
        """Route ``image`` and run all network inference. ``cues`` is one of ``CUE_NAMES``.

        With ``select_nuclei``, the "cells" cue uses only the channel that shows nuclei.
        """
        with time_stage("read"):
            route = route_image(self.models, image, cues, full_size, select_nuclei)
        with time_stage("cues"):
            return extract_features(self.models, image, route)

    def encode_graph(self, graph: GridGraph, image: NormalizedImage) -> ImageFeatures:
        """Use the affinities of ``graph`` as the cue. ``image`` supplies the mask and colours."""
        with time_stage("cues"):
            evidence = compute_affinity_evidence(graph)
        return ImageFeatures(RoutingDecision("affinities", "affinities"), image, image, evidence)

    @limit_blas_threads()
    def encode_cell_tile(
        self, planes: Array, spacing: ArrayLike, steps: tuple[float, ...]
    ) -> ImageFeatures:
        """Encode one tile of a slide. ``planes`` and ``steps`` come from the slide's scale."""
        image = normalize_image(planes[0, ..., None], -1, spacing, None)
        routing = RoutingDecision("cells", "cells")
        with time_stage("cues"):
            return extract_cell_features(self.models, image, planes, steps, routing)

    @limit_blas_threads()
    def segment_features(
        self,
        features: ImageFeatures,
        *,
        n_segments: int | None = None,
        custom_cues: Sequence[CustomCue] = (),
        nearness: ArrayLike | None = None,
        seeds: Seeds | None = None,
        nodes: NodeType = "regions",
    ) -> Scene:
        """Return the full-size scene. No network runs. The options are those of ``segment``."""
        with time_stage("cues"):
            guides = compute_custom_evidence(custom_cues, features.working_image)
            working_shape = features.working_image.shape
            if nearness is not None:
                guides += compute_nearness_evidence(nearness, features.image, working_shape)
            if seeds:
                guides += Evidence(boundaries=(create_tile_boundary(working_shape),))
        analysis = self.analyse_features(features, guides=guides, nodes=nodes)
        return assemble_scene(analysis, features, n_segments, seeds)

    @limit_blas_threads()
    def label_objects(self, features: ImageFeatures) -> tuple[Array, Array]:
        """Return the object label map at the working size, and each object's confidence.

        This skips the depth solve and the scene. The image must have no mask.
        """
        analysis = self.analyse_features(features)
        objects = analysis.foreground.objects
        return objects.labels[analysis.embedded.superpixels.regions], objects.confidence

    @limit_blas_threads()
    def analyse_features(
        self,
        features: ImageFeatures,
        *,
        guides: Evidence | None = None,
        nodes: NodeType = "regions",
        embedded: EmbeddedSuperpixels | None = None,
        draft: Draft | None = None,
    ) -> Analysis:
        """Return the stages at the working size, with ``guides`` added to the evidence.

        A parameter search can pass the ``embedded`` and ``draft`` of an earlier analysis of the
        same ``features``, to skip the stages that its parameters do not affect.
        """
        image, parameters = features.working_image, self._get_merge_parameters(features)
        with time_stage("cues"):
            evidence = compute_transparency_evidence(image) + (guides or Evidence())
            evidence += self._compute_evidence(features)
        if embedded is None:
            embedded = embed_superpixels(image, evidence, parameters, nodes)
            if self.config.ablation == "grouping":
                coordinates = randomize_coordinates(embedded.coordinates, embedded.affinity)
                embedded = embedded._replace(coordinates=coordinates)
        draft = draft or build_draft(evidence, embedded, parameters)
        with time_stage("hierarchy"):
            evidence = evidence.apply_segment_cues(draft.segments, embedded.colours)
        return Analysis(evidence, embedded, draft, parameters, self.config)

    def _compute_evidence(self, features: ImageFeatures) -> Evidence:
        """Return ``features.evidence`` plus the evidence that depends on ``config``."""
        config = self.config
        if features.cell_logits is not None:
            return features.evidence + compute_cell_evidence(
                features.cell_logits, features.cell_step, config.cells
            )
        order = tuple(
            votes._replace(logits=config.depth.vote_weight * votes.logits)
            for votes in features.evidence.order
        )
        evidence = replace(features.evidence, order=order)
        if features.object_maps is None:
            return evidence + compute_outline_evidence(config, evidence.figure)
        weights = config.objects_maps if features.routing.cues == "objects" else config.learned_maps
        evidence += compute_object_evidence(features.object_maps, weights)
        if scale := weights.background_prior:
            evidence += compute_background_evidence(config.learned_background, scale)
        return evidence

    def _get_merge_parameters(self, features: ImageFeatures) -> MergeParameters:
        routing = features.routing
        name = "drawing" if routing.image_type in ("drawing", "blank") else routing.cues
        parameters: MergeParameters = getattr(self.config, f"{name}_merge")
        if features.evidence.figure:
            # A map of the ink. A minimum area would merge its small marks into the paper.
            penalty = 3 * parameters.min_segment_area**0.5  # a logit of -3 at that area
            return parameters._replace(min_segment_area=0, small_region_penalty=penalty)
        # The penalty is fitted in the cell network's pixels. For other cues, the step is 1.
        scale = features.cell_step ** (len(features.image.shape) / 2)
        return parameters._replace(small_region_penalty=parameters.small_region_penalty * scale)
