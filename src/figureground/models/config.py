"""``ModelConfig``: every fitted parameter of segmentation and matting, as an immutable value."""

import json
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_args

from figureground.imaging.matting.parameters import MattingParameters

CONFIG_FILENAME = "config.json"

AblationStage = Literal["grouping", "figure", "cuts", "depth"]


class MergeParameters(NamedTuple):
    """The complete parameters of one cue for the region graph, the hierarchy and depth.

    Unless noted, each is a coefficient of the border logit in ``segmentation/strength.py``.
    """

    bias: float = 0.0
    #: Attraction across a border is exp(-exp(boundary logit + affinity_bias)).
    affinity_bias: float = 0.0
    #: Weights of the long-range pairs in the grouping eigenproblem.
    long_range_attraction: float = 0.0
    long_range_repulsion: float = 0.0
    #: For the log of the embedding distance across a border, and between two region means.
    embedding_step_weight: float = 0.0
    embedding_distance_weight: float = 0.0
    #: For the logit that long-range pairs between two regions lie in different segments.
    long_range_weight: float = 0.0
    #: Lower the logit for regions that are of equal colour, small or thin.
    colour_similarity_weight: float = 0.0
    small_region_penalty: float = 0.0
    thin_region_penalty: float = 0.0
    #: For the log of the larger region's share of the image.
    large_region_weight: float = 0.0
    #: Added for a border between flat regions, and for a border between two objects.
    flatness_weight: float = 0.0
    object_boundary_weight: float = 0.0
    #: The fraction of a border's logit that counts towards separating two objects.
    object_split_weight: float = 0.0
    #: The weight of the constraint that an occluding segment is at least one layer in front.
    occlusion_weight: float = 0.0
    #: The number of layers that an occlusion vote adds to the depth step across a border.
    occlusion_step: float = 0.0
    #: Lowers the log of the height at which superpixels stop merging into regions.
    region_threshold_shift: float = 0.0
    #: The minimum pixel count of a default segment. It scales down for small images.
    min_segment_area: float = 0.0


class MapWeights(NamedTuple):
    """Weights of the object network's outputs. The first five are powers in the border logit."""

    contour: float
    part_embedding: float
    instance_embedding: float
    figure: float
    nearness: float
    object_bias: float  #: added to the object logits
    depth_weight: float  #: the weight of one pixel of the nearness map in the depth solve
    background_prior: float  #: the weight of the background prior in the figure logits


class FigureParameters(NamedTuple):
    attraction: float  #: between neighbouring regions
    min_link_weight: float  #: per pixel, of the link to the background node at a logit of 0


class CutParameters(NamedTuple):
    """Parameters of the signed cuts that divide the foreground into objects."""

    distance_threshold: float  #: the squared embedding distance at which a split has logit 0
    premerge_logit: float  #: regions merge before the cuts if their split logit is below this
    figure_weight: float  #: of the squared difference in foreground score
    min_area_fraction: float  #: smaller objects merge into a neighbour
    min_confidence: float  #: of an object outside the figure
    disconnection_penalty: float  #: added to the split logit of disconnected parts


class DepthParameters(NamedTuple):
    attraction: float  #: between neighbouring regions
    vote_weight: float  #: scales the contour network's occlusion logits


class OrderWeights(NamedTuple):
    """The weight of each depth-order cue of ``segmentation/cues/outlines.py``."""

    t_junctions: float
    convexity: float
    surroundedness: float
    smaller_size: float
    lower_region: float
    completeness: float
    interruption: float
    foreground: float


class BackgroundWeights(NamedTuple):
    """The weight of each feature of ``segmentation/cues/background_prior.py``."""

    flat: float
    bias: float
    frame: float
    colour: float
    upper_colour: float
    size: float
    eccentricity: float


class ConfidenceWeights(NamedTuple):
    """The exponent of each sign of error in ``segmentation/confidence.py``."""

    bias: float
    expected_error: float
    interior_doubt: float
    outline_doubt: float
    outline_length: float


class CellParameters(NamedTuple):
    #: A cell's mean foreground logit times its width, in the network's pixels, exceeds this.
    min_logit_width: float


@dataclass(frozen=True)
class ModelConfig:
    """One section of parameters per field. ``python -m training`` fits them."""

    objects_merge: MergeParameters
    learned_merge: MergeParameters
    drawing_merge: MergeParameters
    classic_merge: MergeParameters
    cells_merge: MergeParameters
    affinities_merge: MergeParameters
    objects_maps: MapWeights
    learned_maps: MapWeights
    figure: FigureParameters
    selection: FigureParameters
    cuts: CutParameters
    confidence: ConfidenceWeights
    depth: DepthParameters
    flat_order: OrderWeights
    cluttered_order: OrderWeights
    outline_background: BackgroundWeights
    learned_background: BackgroundWeights
    cells: CellParameters
    matting: MattingParameters
    #: The eigenproblem to replace with its baseline from ``segmentation/baselines.py``. Not saved.
    ablation: AblationStage | None = None

    def __post_init__(self) -> None:
        if self.ablation not in (None, *get_args(AblationStage)):
            raise ValueError(
                f"ablation must be None or one of {get_args(AblationStage)}; got {self.ablation!r}"
            )

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read ``directory/config.json``."""
        stored = json.loads((directory / CONFIG_FILENAME).read_bytes())
        return cls(**{name: section(**stored[name]) for name, section in _SECTION_TYPES.items()})

    def save(self, directory: Path) -> None:
        """Write ``directory/config.json``."""
        stored = {name: getattr(self, name)._asdict() for name in _SECTION_TYPES}
        (directory / CONFIG_FILENAME).write_text(json.dumps(stored, indent=1) + "\n", "utf-8")

    def replace_values(self, section: str, **values: float) -> Self:
        """Return a copy in which ``section`` has these ``values``."""
        return replace(self, **{section: getattr(self, section)._replace(**values)})


_SECTION_TYPES: dict[str, Any] = {
    field.name: field.type for field in fields(ModelConfig) if field.name != "ablation"
}
