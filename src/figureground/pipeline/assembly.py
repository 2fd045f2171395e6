"""Builds the full-size ``Scene`` from an analysis at the working size."""

import numpy as np

from figureground.imaging.resize import render_preview
from figureground.imaging.upsample import upsample_labels
from figureground.pipeline.features import ImageFeatures
from figureground.pipeline.scene import Scene, assign_scene_layers, cut_tree, relabel_cycles
from figureground.runtime.timing import time_stage
from figureground.segmentation.analysis import Analysis
from figureground.segmentation.confidence import compute_figure_confidence
from figureground.segmentation.seeds import Seeds, find_seeded_objects, propagate_seeds
from figureground.segmentation.strength import DEFAULT_HEIGHT
from figureground.segmentation.upsampling import upsample_hierarchy
from figureground.spectral.angular import LAYER_ANGLE


def assemble_scene(
    analysis: Analysis, features: ImageFeatures, n_segments: int | None, seeds: Seeds | None
) -> Scene:
    foreground, tree, depth = analysis.foreground, analysis.tree, analysis.depth
    embedded, image, working_image = analysis.embedded, features.image, features.working_image
    with time_stage("scene"):
        superpixels = embedded.superpixels
        origin = np.arange(superpixels.count)  # the working superpixel of each final one
        if working_image.shape != image.shape or seeds:
            label_map = superpixels.regions
            if working_image.shape != image.shape:
                label_map = upsample_labels(label_map, working_image, image)
            seed_indices = seeds.indices if seeds else None
            superpixels, origin, tree = upsample_hierarchy(tree, label_map, seed_indices)
        scores = foreground.figure_scores[origin]
        probability = foreground.figure_probability[origin]
        colours, embedding = embedded.colours[origin], foreground.instance_embedding[origin]
        if seeds:
            segments = propagate_seeds(seeds, superpixels, tree, colours, embedding)
            objects = find_seeded_objects(superpixels, segments, scores, probability)
        else:
            segments = cut_tree(tree, None, DEFAULT_HEIGHT) + 1
            objects = foreground.objects.select_nodes(origin)
        labels = cut_tree(tree, n_segments, None) + 1 if n_segments else segments
        figure = objects.is_figure[objects.labels]
        weights = analysis.config.confidence if features.object_maps else None
        confidence = compute_figure_confidence(superpixels, figure, probability, weights)
        phase = (depth.layers[origin] * LAYER_ANGLE).astype(np.float32)
        return Scene(
            cues=features.routing.cues,
            atoms=superpixels.regions,
            tree=tree,
            atom_labels=labels,
            atom_objects=objects.labels,
            atom_figure=figure,
            atom_layers=assign_scene_layers(superpixels, segments, objects.labels, phase),
            atom_phase=phase,
            atom_magnitude=depth.magnitude[origin].astype(np.float32),
            atom_vectors=np.column_stack([scores, embedded.coordinates[origin]]).astype(np.float16),
            atom_identity=embedding.astype(np.float16),
            atom_colours=colours.astype(np.float16),
            confidence=features.routing.probability * confidence,
            object_confidence=objects.confidence.astype(np.float32),
            cycles=relabel_cycles([cycle.tolist() for cycle in depth.cycles], origin, labels),
            preview=render_preview(working_image),
            routing=features.routing,
        )
