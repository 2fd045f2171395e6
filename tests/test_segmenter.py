"""``Segmenter``, its configuration, its models and its routing decision."""

import pickle
import shutil
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from helpers import make_discs
from scipy import ndimage
from skimage import data

import figureground as fg
from benchmarks.cell_images import generate_touching_balls
from figureground.imaging.normalize import normalize_image
from figureground.models import download
from figureground.models.config import ModelConfig
from figureground.models.contour_network import predict_contours
from figureground.models.sessions import BUNDLED_DIRECTORY
from figureground.models.store import Models, get_bundled_models
from figureground.models.tiling import OutputSpec, predict_tiled
from figureground.pipeline.scene import encode_scene
from figureground.pipeline.segmenter import Segmenter
from figureground.runtime.arrays import sigmoid


@pytest.fixture(scope="module")
def features(photo):
    return Segmenter.from_models().encode_image(normalize_image(photo, None, None, None))


@pytest.fixture
def config():
    return get_bundled_models().config


@pytest.fixture
def missing_models(tmp_path):
    """Any attempt to run one of these networks raises ``FileNotFoundError``."""
    return Models(tmp_path / "missing")


def test_features_are_reusable_across_configs_without_models(
    features, scene, config, missing_models
):
    coarse_config = config.replace_values("objects_merge", bias=-3)
    coarse = Segmenter(missing_models, coarse_config).segment_features(features)
    assert coarse.labels.max() < scene.labels.max()
    repeated = Segmenter(missing_models, config).segment_features(features)
    assert encode_scene(repeated) == encode_scene(scene)


def test_parameters_of_other_cues_have_no_effect(features, scene, config, missing_models):
    for cue in ("learned", "drawing", "classic", "cells", "affinities"):
        config = config.replace_values(f"{cue}_merge", bias=50, affinity_bias=50)
    result = Segmenter(missing_models, config).segment_features(features)
    assert encode_scene(result) == encode_scene(scene)


def test_cached_stages_give_same_analysis(features, config):
    previous = Segmenter.from_models().analyse_features(features)
    segmenter = Segmenter(get_bundled_models(), config.replace_values("depth", attraction=30))
    cached = segmenter.analyse_features(features, embedded=previous.embedded, draft=previous.draft)
    assert np.array_equal(cached.depth.layers, segmenter.analyse_features(features).depth.layers)
    assert not np.allclose(cached.depth.layers, previous.depth.layers)


@pytest.mark.parametrize(
    ("stage", "get_output"),
    [
        ("grouping", lambda analysis: analysis.embedded.coordinates),
        ("figure", lambda analysis: analysis.foreground.figure_scores),
        ("depth", lambda analysis: analysis.depth.layers),
    ],
)
def test_ablation_changes_its_stage(features, config, missing_models, stage, get_output):
    default, ablated = (
        get_output(Segmenter(missing_models, variant).analyse_features(features))
        for variant in (config, replace(config, ablation=stage))
    )
    assert default.shape == ablated.shape and not np.allclose(default, ablated, atol=0.01)


def test_cuts_ablation_chains_objects_that_signed_cuts_separate(config, missing_models):
    """Each stripe attracts its neighbours in the embedding, and repels all the others."""
    stripes = np.pad(np.arange(1, 7).repeat(14) * np.ones((30, 1)), 25)
    image = normalize_image(np.where(stripes > 0, 1 + stripes % 2, 0), None, None, None)
    features = Segmenter.from_models().encode_image(image, "learned")
    guides = fg.Evidence(instance_embeddings=(1.4 * stripes[..., None],))
    config = config.replace_values("drawing_merge", object_split_weight=0)
    default, ablated = (
        Segmenter(missing_models, variant).analyse_features(features, guides=guides)
        for variant in (
            config.replace_values("cuts", min_confidence=0),
            replace(config, ablation="cuts"),
        )
    )
    assert ablated.foreground.objects.labels.max() == 1 < default.foreground.objects.labels.max()


def test_config_is_immutable_and_round_trips(config, tmp_path):
    with pytest.raises(FrozenInstanceError):
        config.cells = None
    with pytest.raises(ValueError, match="'objects'"):
        replace(config, ablation="objects")
    changed = config.replace_values("cuts", min_confidence=0.1 + 0.2)
    changed.save(tmp_path)
    assert ModelConfig.load(tmp_path) == changed != config


def test_models_read_only_their_directory_and_only_on_demand(tmp_path, config, photo):
    for name in ("router.onnx", "contours.onnx"):
        shutil.copy(BUNDLED_DIRECTORY / name, tmp_path)
    segmenter = Segmenter(Models(tmp_path), config)
    drawing = make_discs(2)[0]
    features = segmenter.encode_image(normalize_image(drawing, None, None, None), "learned")
    expected = fg.segment(drawing, cues="learned")
    assert encode_scene(segmenter.segment_features(features)) == encode_scene(expected)
    with pytest.raises(FileNotFoundError, match=r"embedded\.onnx"):
        segmenter.encode_image(normalize_image(photo, None, None, None), "learned")
    assert pickle.loads(pickle.dumps(segmenter)) == segmenter


@pytest.mark.parametrize(
    ("image", "spacing", "expected"),
    [
        (data.coffee()[::4, ::4], None, ("photo", "objects")),
        (make_discs(2)[0], None, ("drawing", "learned")),
        (generate_touching_balls((200, 240), 8)[0], None, ("cells", "cells")),
        (np.pad(np.ones((4, 4, 4)), 4), (1, 1, 1), ("generic", "classic")),
    ],
)
def test_routing_identifies_image_type(image, spacing, expected):
    routing = fg.segment(image, spacing=spacing).routing
    assert (routing.image_type, routing.cues) == expected
    assert 0.5 < routing.probability <= 1 and not routing.used_fallback


def test_routing_reports_fallback_only_when_it_ran(photo, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv(download.DIRECTORY_VARIABLE, str(tmp_path))
        routing = fg.segment(photo).routing
        assert routing.cues == "learned" and str(tmp_path) in routing.fallback_reason
        assert not fg.segment(photo, cues="learned").routing.used_fallback
        assert not fg.segment(make_discs(2)[0]).routing.used_fallback
    assert fg.segment(photo).routing.cues == "objects"


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("shape", [(1, 2, 150, 201), (9, 1, 10, 13), (2, 1, 64, 65)])
def test_tiled_filter_equals_whole_image_filter(shape, parallel):
    def predict_means(images):
        means = ndimage.uniform_filter(images, (1, 1, 3, 3))
        return means, means[..., ::4, ::4]

    images = np.random.default_rng(0).random(shape, np.float32)
    specs = [OutputSpec(shape[1], stride) for stride in (1, 4)]
    outputs = predict_tiled(
        predict_means,
        images,
        specs,
        margin=8,
        padding_mode="symmetric",
        parallel=parallel,
        tile_size=64,
    )
    for output, expected in zip(outputs, predict_means(images), strict=True):
        np.testing.assert_allclose(output, expected, atol=1e-6)


def test_contour_tiles_leave_no_seam():
    pixels = np.broadcast_to(data.camera()[:256, :320] / np.float32(255) - 0.5, (3, 256, 320))
    whole, tiled = (
        predict_contours(get_bundled_models(), pixels, False, tile_size) for tile_size in (512, 128)
    )
    assert sigmoid(whole.local[1:]).max() > 0.5
    assert abs(sigmoid(tiled.local[1:]) - sigmoid(whole.local[1:])).max() < 0.1
    assert abs(sigmoid(tiled.split) - sigmoid(whole.split)).mean() < 0.01
    assert np.corrcoef(tiled.occlusion.ravel(), whole.occlusion.ravel())[0, 1] > 0.99
