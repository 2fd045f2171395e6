"""``Shapes``, the result of ``find_shapes``, and the path to it from an image's features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from figureground.imaging.normalize import NormalizedImage
from figureground.imaging.resize import render_preview
from figureground.imaging.upsample import upsample_labels
from figureground.pipeline.features import ImageFeatures
from figureground.pipeline.segmenter import Segmenter
from figureground.pipeline.tables import Table
from figureground.runtime.arrays import Array
from figureground.segmentation.routing import classify_image
from figureground.segmentation.shapes.instance import Instance, render_labels
from figureground.segmentation.shapes.plain_scenes import is_plain_scene
from figureground.segmentation.shapes.regularity import rank_regular_regions
from figureground.segmentation.shapes.search import TemplateSearch
from figureground.segmentation.shapes.template import Template

TABLE_COLUMNS = "label", "score", "area", "row", "column", "width", "height", "angle"


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """The instances of a shape in one image, numbered from 1 by descending score.

    Attributes
    ----------
    labels
        (H, W): each pixel's instance, or 0. Where two overlap, the pixel belongs to the one with
        the higher score, unless the other lies mostly inside it.
    scores
        (n,), between 0 and 1.
    outlines
        (n, 5): the row, column, width, height and angle of each fitted shape, in pixels and in
        degrees anticlockwise. Without a ``shape``, the centroid and the upright bounding box.
    preview
        (rows, columns, 3) uint8: a thumbnail of the image.
    """

    labels: Array
    scores: Array
    outlines: Array
    preview: Array

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"Shapes(shape={self.labels.shape}, instances={len(self)})"

    def table(self) -> Table:
        """Return each instance's label, score and area in ``labels``, and its outline's values."""
        areas = np.bincount(self.labels[self.labels > 0], minlength=len(self) + 1)[1:]
        columns = range(1, len(self) + 1), self.scores.tolist(), areas.tolist()
        rows = zip(*columns, *self.outlines.T.tolist(), strict=True)
        return [dict(zip(TABLE_COLUMNS, row, strict=True)) for row in rows]


def prepare_search(
    segmenter: Segmenter, features: ImageFeatures, template: Template
) -> TemplateSearch:
    """Return the search for ``template``. ``features`` must come from the contour network."""
    analysis = segmenter.analyse_features(features)
    contours, tree = features.evidence.boundaries[0].strength, analysis.draft.hierarchy.build_tree()
    return TemplateSearch(
        features.working_image.to_float(), analysis.embedded.superpixels, contours, tree, template
    )


def encode_objects(segmenter: Segmenter, image: NormalizedImage) -> ImageFeatures:
    """Encode ``image`` for ``find_regular_instances``. Only a photo needs the backbone."""
    if is_plain_scene(image):
        features = segmenter.encode_image(image, "learned")
        routing = features.routing._replace(image_type="drawing")
        return replace(features, routing=routing, object_maps=None)
    is_photo = classify_image(segmenter.models, image)[0] == "photo"
    return segmenter.encode_image(image, "auto" if is_photo else "learned")


def find_regular_instances(
    segmenter: Segmenter, features: ImageFeatures, t: float, orientation: float | None
) -> Iterator[Instance]:
    """Yield regions of any shape. Only a photo has a subject, which is preferred."""
    is_photo = features.routing.image_type == "photo"
    return rank_regular_regions(segmenter.analyse_features(features), t, orientation, is_photo)


def assemble_shapes(
    instances: Sequence[Instance], features: ImageFeatures, mask: Array | None
) -> Shapes:
    """Scale ``instances`` to the full size, and clear their labels outside ``mask``."""
    image, working_image = features.image, features.working_image
    labels = render_labels(instances, working_image.shape)
    if working_image.shape != image.shape:
        labels = upsample_labels(labels, working_image, image)
    row_zoom, column_zoom = np.divide(image.shape, working_image.shape)
    zoom = np.sqrt(row_zoom * column_zoom)
    outlines = [
        (
            (instance.centre.imag + 0.5) * row_zoom - 0.5,
            (instance.centre.real + 0.5) * column_zoom - 0.5,
            instance.size.real * zoom,
            instance.size.imag * zoom,
            instance.degrees,
        )
        for instance in instances
    ]
    return Shapes(
        labels if mask is None else labels * mask,
        np.array([instance.score for instance in instances]),
        np.reshape(outlines, (-1, 5)),
        render_preview(working_image),
    )
