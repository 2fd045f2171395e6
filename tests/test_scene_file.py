"""``scene.npz``: round trips, released format versions, and invalid files."""

import io
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import make_discs
from PIL import Image

import figureground as fg

DATA_DIRECTORY = Path(__file__).parent / "data"
with np.load(DATA_DIRECTORY / "scene-v2.npz") as stored:
    ARRAYS = dict(stored)


def write_archive(path, **members):
    """Write the version 2 scene with ``members`` replaced: by arrays, bytes, or None to omit."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (ARRAYS | members).items():
            if isinstance(content, bytes):
                archive.writestr(f"{name}.npy", content)
            elif content is not None:
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, content)
    return path


def encode_header(shape, dtype):
    header = {"shape": shape, "descr": np.dtype(dtype).str, "fortran_order": False}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue()


@pytest.fixture
def get_peak_memory():
    fg.load(DATA_DIRECTORY / "scene-v2.npz")  # imports are not measured
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_scene_round_trips(tmp_path, scene):
    fg.Scene.save(scene, tmp_path / "scene.npz")
    loaded = fg.load(tmp_path / "scene.npz")
    assert type(loaded) is type(scene) is fg.Scene
    maps = "labels", "objects", "layers", "phase", "figure", "boundaries", "embedding", "preview"
    for name in (*maps, "cycles", "cues", "confidence", "object_confidence"):
        np.testing.assert_equal(getattr(loaded, name), getattr(scene, name))
    assert np.array_equal(loaded.cut(n_segments=17), scene.cut(n_segments=17))
    assert Image.open(io.BytesIO(loaded._repr_png_())).format == "PNG"


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (np.ones((1, 1)), {}),
        (np.eye(5000, 1), {}),
        (np.zeros((1500, 1500)), {}),
        (np.pad(np.ones((4, 4, 4)), 4), {"spacing": (1, 1, 1)}),
        (make_discs(2)[0], {"mask": make_discs(2)[1] > 0}),
        (make_discs(2)[0], {"seeds": make_discs(2)[1] * 10**9}),
        (fg.GridGraph(np.zeros((2, 20, 20)), [(0, 1), (1, 0)]), {}),
    ],
)
def test_extreme_scenes_pass_validation(tmp_path, image, options):
    scene = fg.segment(image, **options)
    scene.save(tmp_path / "scene.npz")
    assert np.array_equal(fg.load(tmp_path / "scene.npz").labels, scene.labels)


def test_format_version_2_opens_with_every_array(tmp_path):
    scene = fg.load(DATA_DIRECTORY / "scene-v2.npz")
    assert (scene.cues, scene.labels.max(), scene.figure.sum()) == ("objects", 8, 1181)
    assert len(scene.object_table()) == 2 and round(scene.confidence, 2) == 0.97
    assert scene.embedding.shape == (40, 60, 18) and scene.select([(20, 30)]).sum() > 100
    scene.save(tmp_path / "scene.npz")
    with np.load(tmp_path / "scene.npz") as saved:
        np.testing.assert_equal(dict(saved), ARRAYS)


def test_format_version_1_opens_and_upgrades(tmp_path):
    fg.load(DATA_DIRECTORY / "scene-v1.npz").save(tmp_path / "scene.npz")
    for scene in map(fg.load, (DATA_DIRECTORY / "scene-v1.npz", tmp_path / "scene.npz")):
        assert np.mean(scene.figure == (make_discs(2, 48)[1] > 0)) > 0.98
        assert [row["neighbours"] for row in scene.table()] == [[2, 3], [1], [1]]
        assert scene.cut(n_segments=2).max() == 2 and scene.phase[13, 13] > scene.phase[0, 0]


def test_unknown_members_are_not_read(tmp_path, get_peak_memory):
    unknown = {"unknown": encode_header((2**33,), "u1"), "copy/atoms": b"not an array"}
    assert fg.load(write_archive(tmp_path / "scene.npz", **unknown)).labels.max() == 8
    assert get_peak_memory() < 5e6


@pytest.mark.parametrize("name", ARRAYS)
def test_oversized_member_is_rejected_before_allocation(tmp_path, get_peak_memory, name):
    shape = (2**28, *ARRAYS[name].shape[1:])
    path = write_archive(tmp_path / "scene.npz", **{name: encode_header(shape, ARRAYS[name].dtype)})
    with pytest.raises(ValueError, match=rf"{name}\.shape is \({2**28},"):
        fg.load(path)
    assert get_peak_memory() < 5e6


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"format_version": 99}, "format_version is 99.*upgrade"),
        ({"format_version": None}, "no format_version"),
        ({"atom_phase": None}, "no atom_phase"),
        ({"links": ARRAYS["links"] + 10**6}, "links has values from"),
        ({"atoms": ARRAYS["atoms"] - 2}, "atoms has values from -2"),
        ({"atoms": ARRAYS["atoms"] // 2}, r"atoms has \d+ superpixels"),
        ({"atoms": np.array([{}])}, "atoms.dtype is object"),
        ({"atom_objects": ARRAYS["atom_objects"] - 1}, "atom_objects has values from -1"),
        ({"object_confidence": np.ones(3)}, r"object_confidence.shape is \(3,\); expected \(2,\)"),
        ({"atoms": encode_header((20_000, 20_000), "i4")}, "but the file has only"),
        ({"cues": encode_header((), "U100000000")}, "cues.dtype"),
        ({"atom_colours": encode_header((len(ARRAYS["atom_labels"]), 10**5), "f2")}, "0..1024"),
        ({"cycles": b"\x93NUMPY\x02\x00\xff\xff\xff\xff"}, "NPY version"),
    ],
)
def test_invalid_file_is_rejected(tmp_path, get_peak_memory, members, message):
    with pytest.raises(ValueError, match=message):
        fg.load(write_archive(tmp_path / "scene.npz", **members))
    assert get_peak_memory() < 5e6
