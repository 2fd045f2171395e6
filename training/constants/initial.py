"""The configuration from which every fit starts. It does not depend on the bundled one.

A parameter that no objective searches keeps its value from this file.
"""

from figureground.imaging.matting.parameters import MattingParameters
from figureground.models.config import (
    BackgroundWeights,
    CellParameters,
    ConfidenceWeights,
    CutParameters,
    DepthParameters,
    FigureParameters,
    MapWeights,
    MergeParameters,
    ModelConfig,
    OrderWeights,
)

#: For drawings. None of these is searched.
_DRAWING_MERGE = MergeParameters(
    bias=0.55,
    affinity_bias=2.81,
    long_range_attraction=1,
    long_range_repulsion=0.008,
    embedding_step_weight=0.3,
    embedding_distance_weight=0.045,
    long_range_weight=0.55,
    colour_similarity_weight=0.02,
    small_region_penalty=3,
    thin_region_penalty=0.2,
    large_region_weight=0.07,
    flatness_weight=3.5,
    object_split_weight=1,
    occlusion_weight=1,
    min_segment_area=60,
)
#: Photos use the same contour network as drawings, so they start from the same parameters.
_PHOTO_MERGE = _DRAWING_MERGE._replace(
    bias=1, flatness_weight=1.5, object_split_weight=0.2, occlusion_weight=0, occlusion_step=0.5
)
_MAP_WEIGHTS = MapWeights(
    contour=0.25,
    part_embedding=0.2,
    instance_embedding=0.1,
    figure=0.06,
    nearness=0.06,
    object_bias=0,
    depth_weight=0.012,
    background_prior=0,
)
_ORDER_WEIGHTS = OrderWeights(*[0.6] * len(OrderWeights._fields))
_BACKGROUND_WEIGHTS = BackgroundWeights(
    flat=0, bias=0, frame=3, colour=0, upper_colour=0, size=0, eccentricity=3
)

INITIAL_CONFIG = ModelConfig(
    objects_merge=_PHOTO_MERGE._replace(region_threshold_shift=2.2),
    learned_merge=_PHOTO_MERGE._replace(region_threshold_shift=0.7),
    drawing_merge=_DRAWING_MERGE,
    classic_merge=_DRAWING_MERGE._replace(
        bias=0,
        affinity_bias=1.05,
        long_range_attraction=3,
        long_range_repulsion=0.005,
        embedding_step_weight=0.5,
        embedding_distance_weight=0.08,
        colour_similarity_weight=0.2,
        flatness_weight=1.5,
        min_segment_area=25,
    ),
    cells_merge=MergeParameters(bias=-11, small_region_penalty=8, object_split_weight=1),
    affinities_merge=MergeParameters(
        bias=0.69, long_range_weight=0.2, object_split_weight=1, occlusion_weight=1
    ),
    objects_maps=_MAP_WEIGHTS,
    learned_maps=_MAP_WEIGHTS._replace(background_prior=0.5),
    figure=FigureParameters(attraction=0.1, min_link_weight=0.5),
    selection=FigureParameters(attraction=0.03, min_link_weight=0.3),
    cuts=CutParameters(
        distance_threshold=2,
        premerge_logit=-2,
        figure_weight=3,
        min_area_fraction=0.0025,
        min_confidence=0.3,
        disconnection_penalty=1,
    ),
    confidence=ConfidenceWeights(
        bias=0, expected_error=0.5, interior_doubt=0.25, outline_doubt=0.25, outline_length=0.25
    ),
    depth=DepthParameters(attraction=3, vote_weight=0.8),
    # The foreground weight is for holes, which the generated drawings lack, so it is not searched.
    flat_order=_ORDER_WEIGHTS._replace(foreground=12),
    cluttered_order=_ORDER_WEIGHTS,
    outline_background=_BACKGROUND_WEIGHTS,
    learned_background=_BACKGROUND_WEIGHTS._replace(flat=0.1),
    cells=CellParameters(min_logit_width=13),
    matting=MattingParameters(
        sample_weight_exponent=4,
        noise_sigma=0.005,
        colour_margin=0.01,
        colour_weight=0.01,
        residual_weight=5,
        variance_floor=0.005,
        mask_weight=0.01,
        ambiguity_weight=0.1,
        ambiguity_exponent=1,
        distance_exponent=2,
        laplacian_ridge=1e-05,
        alpha_margin=0.02,
    ),
)
