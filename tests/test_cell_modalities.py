"""Cells other than fluorescent nuclei, and the ``channel`` option.

The images are drawn here, independently of the generator that trains the network.
"""

import io

import numpy as np
import pytest
import tifffile
import zarr
from image_files import write_ome_zarr
from PIL import Image
from scipy import ndimage

import figureground as fg
from benchmarks.cell_images import compute_object_f1, generate_touching_balls

SEEDS = range(2)


def score_cells(image, truth, **options):
    return compute_object_f1(fg.segment(image, cues="cells", **options).objects, truth)


def compress_jpeg(image, quality):
    Image.fromarray(np.uint8(image.clip(0, 255).round())).save(
        buffer := io.BytesIO(), "JPEG", quality=quality
    )
    return np.asarray(Image.open(buffer))


def draw_capsules(rng, radius, half_length, pitch, count):
    """Return the labels of a jittered grid of ``count`` x ``count`` discs or rods."""
    rows, columns = np.indices((count * pitch,) * 2)
    index = rows // pitch * count + columns // pitch
    jitter = rng.uniform(-1, 1, (count**2, 2)) @ [1, 1j] * (pitch / 2 - half_length - radius - 2)
    offsets = rows % pitch + 1j * (columns % pitch) - (1 + 1j) * pitch / 2 - jitter[index]
    offsets *= np.exp(1j * rng.uniform(0, np.pi, count**2))[index]
    distance = np.hypot(np.maximum(abs(offsets.real) - half_length, 0), offsets.imag)
    return (index + 1) * (distance < radius)


def draw_stained_cells(seed):
    """Return a nuclear channel, a cytoplasmic channel, and the labels of the nuclei and cells."""
    rng = np.random.default_rng(seed)
    cells = generate_touching_balls((200, 220), 17, seed=seed)[1]
    centres = np.array(
        [(-99, -99), *ndimage.center_of_mass(cells, cells, range(1, cells.max() + 1))]
    )
    nuclei = cells * (np.hypot(*(np.dstack(np.indices(cells.shape)) - centres[cells]).T).T < 7.5)
    cytoplasm = (cells > 0) * rng.uniform(0.5, 1, cells.max() + 1)[cells] * (1 - 0.5 * (nuclei > 0))
    channels = (
        rng.poisson(offset + gain * ndimage.gaussian_filter(1.0 * signal, 1))
        for signal, offset, gain in ((nuclei > 0, 100, 900), (cytoplasm, 300, 250))
    )
    return *map(np.uint16, channels), nuclei, cells


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("radius", "half_length", "contrast"), [(3, 9, 400), (5, 20, -200), (4, 38, 400)]
)
def test_rods_are_whole(radius, half_length, contrast, seed):
    rng = np.random.default_rng(seed)
    truth = draw_capsules(rng, radius, half_length, 2 * (radius + half_length) + 12, 4)
    image = rng.poisson(400 + contrast * ndimage.gaussian_filter(1.0 * (truth > 0), 1))
    assert score_cells(image, truth) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("optics", ["phase", "DIC", "bright field"])
def test_unstained_cells(optics, seed):
    truth = generate_touching_balls((200, 220), 14, seed=seed)[1]
    is_interior = ndimage.minimum_filter(truth, 2) == ndimage.maximum_filter(truth, 2)
    thickness = np.sqrt(ndimage.distance_transform_edt(is_interior & (truth > 0)))
    signal = {
        "phase": ndimage.gaussian_filter(thickness, 5)
        - 1.3 * ndimage.gaussian_filter(thickness, 1),
        "DIC": ndimage.gaussian_filter(thickness, 1, order=(0, 1)),
        "bright field": -ndimage.gaussian_laplace(thickness, 1.5),
    }[optics]
    image = np.random.default_rng(seed).normal(120 + 10 * signal / signal.std(), 2)
    assert score_cells(image, truth) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("nucleus", "stroma"), [((90, 50, 140), (225, 150, 195)), ((130, 85, 45), (200, 200, 220))]
)
def test_vacuoles_in_stained_tissue_are_not_cells(nucleus, stroma, seed):
    rng = np.random.default_rng(seed)
    discs = draw_capsules(rng, 8, 2, 32, 7)
    is_nucleus = (discs > 0) & (discs % 2 == 0)
    image = np.array([stroma, (248, 246, 248), nucleus], float)[1 * (discs > 0) + is_nucleus]
    texture = 25 * ndimage.gaussian_filter(rng.normal(size=discs.shape), 1) * (image[..., 1] < 240)
    image = ndimage.gaussian_filter(image, (1, 1, 0)) + texture[..., None]
    assert score_cells(compress_jpeg(image, 85), discs * is_nucleus) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
def test_colonies_on_the_agar_of_a_dish(seed):
    rng = np.random.default_rng(seed)
    radius = np.hypot(*np.indices((320, 320)) - 160)
    colonies = draw_capsules(rng, 7, 0, 40, 8)
    colonies *= ndimage.maximum(radius, colonies, np.arange(65))[colonies] < 135
    agar = np.where((radius < 148)[..., None], (150, 40, 45), 150 * (radius < 154)[..., None] + 15)
    image = ndimage.gaussian_filter(agar + 80.0 * (colonies > 0)[..., None], (1, 1, 0))
    objects = fg.segment(compress_jpeg(rng.normal(image, 2), 90), cues="cells").objects
    assert compute_object_f1(objects * (radius < 144), colonies) == 1  # the rim may have objects


@pytest.mark.parametrize("fill", [0, 65_535])
@pytest.mark.parametrize("padding", [(0, 90), (70, 200)])
def test_padding_does_not_change_the_cells(padding, fill):
    signal, truth = generate_touching_balls((200, 240), 8)
    image = np.pad(np.uint16(5000 + 300 * signal), padding, constant_values=fill)
    assert score_cells(image, np.pad(truth, padding)) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("colour", "quality"), [((240, 238, 242), 75), ((6, 9, 20), 50)])
def test_empty_jpeg_has_no_cells(colour, quality, seed):
    image = compress_jpeg(np.random.default_rng(seed).normal(colour, 2, (400, 400, 3)), quality)
    assert not fg.segment(image, cues="cells").objects.any()


@pytest.mark.parametrize("layout", ["nc", "c0n", "n0c", "0ccn"])
def test_whole_cells_by_default_and_nuclei_on_request(layout):
    nuclear, cytoplasmic, nuclei, cells = draw_stained_cells(seed=len(layout))
    image = np.stack([{"n": nuclear, "c": cytoplasmic, "0": 0 * nuclear}[name] for name in layout])
    assert score_cells(image, cells, channel_axis=0) > 0.9
    for channel in ("nuclei", layout.index("n")):
        scene = fg.segment(image, channel_axis=0, channel=channel)
        assert scene.cues == "cells" and compute_object_f1(scene.objects, nuclei) > 0.95


@pytest.mark.parametrize("channel", ["nuclei", "1"])
def test_command_selects_a_channel_whole_and_in_tiles(tmp_path, run_command, channel):
    nuclear, cytoplasmic, nuclei, cells = draw_stained_cells(seed=0)
    stack = np.stack([cytoplasmic, nuclear])
    tifffile.imwrite(tmp_path / "whole.tif", stack, imagej=True, metadata={"axes": "CYX"})
    write_ome_zarr(tmp_path / "tiled.zarr", stack, "cyx")
    arguments = "segment", tmp_path / "whole.tif", tmp_path / "tiled.zarr", "-o", tmp_path / "out"
    for options, expected in (((), cells), (("--channel", channel), nuclei)):
        status, _, errors = run_command(*arguments, "--cues", "cells", *options)
        assert (status, errors) == (0, "")
        whole = np.asarray(Image.open(tmp_path / "out/whole/objects.png"))
        tiled = zarr.open(tmp_path / "out/tiled/objects.ome.zarr/0", mode="r")[:]
        assert compute_object_f1(whole, expected) > 0.9 and compute_object_f1(tiled, whole) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channel": 3}, "last channel is 2"),
        ({"channel": -1}, "index from 0"),
        ({"channel": True}, "index from 0"),
        ({"channel": "DAPI"}, "'DAPI'"),
        ({"channel": 0, "cues": "classic"}, "requires cues"),
    ],
)
def test_invalid_channel_is_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        fg.segment(np.random.default_rng(0).random((40, 40, 3)), **options)
