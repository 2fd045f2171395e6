"""Evidence for the figure, objects, parts and depth from an object network's outputs."""

import numpy as np

from figureground.models.config import MapWeights
from figureground.models.object_head import ObjectMaps
from figureground.runtime.arrays import sigmoid
from figureground.segmentation.evidence import BoundaryMap, Evidence, FeatureMap, NearnessMap


def compute_object_evidence(outputs: ObjectMaps, weights: MapWeights) -> Evidence:
    figure_logits, object_logits, contour_logits, nearness = np.moveaxis(outputs.maps, -1, 0)
    # The instance embedding is not trained on the background, so it is scaled to 0 there.
    masked_embedding = outputs.instance_embedding * sigmoid(object_logits)[::2, ::2, None]
    return Evidence(
        boundaries=(BoundaryMap(sigmoid(contour_logits)[None], weights.contour, floor=0.03),),
        features=(
            FeatureMap(outputs.part_embedding, weights.part_embedding, floor=0.05),
            FeatureMap(masked_embedding, weights.instance_embedding, floor=0.3),
            FeatureMap(sigmoid(figure_logits)[..., None], weights.figure, floor=0.003),
            FeatureMap(nearness[..., None], weights.nearness, floor=0.01),
        ),
        instance_embeddings=(outputs.instance_embedding,),
        nearness=(NearnessMap(nearness, weights.depth_weight),),
        objects=(object_logits.clip(-6, 6) + weights.object_bias,),
        figure=(figure_logits.clip(-6, 6),),
    )
