"""Exports, read back by the formats' own libraries or checked against their specifications."""

import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest
from batch_files import read_pixels, write_disc_image
from helpers import make_discs
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from skimage.draw import polygon2mask

import figureground as fg
from benchmarks.metrics import compute_iou
from figureground.io.exports.coco import build_coco_document
from figureground.io.exports.yolo import encode_yolo_labels

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def objects():
    """A ring, two components in opposite corners, a bar of full height, and a single pixel."""
    y, x = np.indices((90, 140))
    labels = np.int32(abs(np.hypot(y - 40, x - 50) - 22) < 9)
    labels[:12, :9] = labels[70:, 120:] = 2
    labels[:, 100:108], labels[40, 50] = 3, 4
    return labels


def test_coco_masks_match_pycocotools(objects):
    annotations = build_coco_document(objects, [0.9, 0.8, 0.7, 0.6], "a.png")["annotations"]
    assert [annotation["score"] for annotation in annotations] == [0.9, 0.8, 0.7, 0.6]
    for label, annotation in enumerate(annotations, 1):
        expected = coco_masks.encode(np.asfortranarray(objects == label))
        assert annotation["segmentation"] == expected | {"counts": expected["counts"].decode()}
        assert annotation["bbox"] == coco_masks.toBbox(expected).tolist()
        assert annotation["area"] == coco_masks.area(expected)
    assert build_coco_document(0 * objects, [], "a.png")["annotations"] == []


def test_yolo_polygons_keep_holes_and_components(objects):
    lines = encode_yolo_labels(objects).decode().splitlines()
    assert len(lines) == 4 and encode_yolo_labels(0 * objects) == b""
    for label, line in enumerate(lines, 1):
        class_id, *coordinates = line.split()
        points = np.array(coordinates, float).reshape(-1, 2)
        assert class_id == "0" and len(points) >= 3 and points.min() >= 0 and points.max() <= 1
        rasterized = polygon2mask(objects.shape, points[:, ::-1] * objects.shape - 0.5)
        assert compute_iou(rasterized, objects == label) > 0.98


@pytest.mark.parametrize("seed", range(10))
def test_random_labels_round_trip_exactly(seed):
    labels = np.random.default_rng(seed).integers(4, size=(12, 15)).repeat(2, axis=0)
    annotations = build_coco_document(labels, [1, 1, 1], "a.png")["annotations"]
    lines = encode_yolo_labels(labels).decode().splitlines()
    for label, line, annotation in zip((1, 2, 3), lines, annotations, strict=True):
        points = np.array(line.split()[1:], float).reshape(-1, 2)[:, ::-1] * labels.shape
        # The offset keeps pixel centres off the zero-width bridges.
        assert np.array_equal(polygon2mask(labels.shape, points - (0.501, 0.5013)), labels == label)
        assert np.array_equal(coco_masks.decode(annotation["segmentation"]), labels == label)


def test_coco_file_matches_the_scenes_after_every_run(tmp_path, run_command):
    output_directory, disc_counts = tmp_path / "out", {'"a" <&>.png': 1, "sub/b.png": 2, "é.png": 3}

    def count_verified_annotations():
        coco, counts = COCO(output_directory / "coco.json"), {}
        for image in coco.imgs.values():
            scene = fg.load(
                output_directory / image["file_name"].removesuffix(".png") / "scene.npz"
            )
            annotations = coco.imgToAnns[image["id"]]
            masks = map(coco.annToMask, annotations)
            assert np.array_equal(sum(n * mask for n, mask in enumerate(masks, 1)), scene.objects)
            scores = [annotation["score"] for annotation in annotations]
            np.testing.assert_allclose(scores, scene.object_confidence, atol=1e-4)
            counts[image["file_name"]] = len(annotations)
        return counts

    for name, disc_count in disc_counts.items():  # each run resumes the previous one
        write_disc_image(tmp_path / "in" / name, disc_count - 1)
        with ThreadPoolExecutor(2) as executor:
            fg.segment_files(tmp_path / "in", output_directory, executor, export="coco")
    assert count_verified_annotations() == disc_counts
    write_disc_image(tmp_path / "in/é.png")
    with pytest.warns(match="coco.previous-1.json"):
        fg.segment_files(tmp_path / "in", output_directory)
    assert count_verified_annotations().keys() == disc_counts.keys() - {"é.png"}

    path = output_directory / "coco.json"
    edited = json.loads(path.read_text()) | {"categories": [{"name": "cat"}]}
    path.write_text(json.dumps(edited))
    with pytest.warns(match="coco.kept-1.json"):
        fg.segment_files(tmp_path / "in", output_directory, export="yolo,coco")
    assert count_verified_annotations() == disc_counts | {"é.png": 1}
    assert json.loads((output_directory / "coco.kept-1.json").read_text()) == edited
    assert len((output_directory / "sub/b/b.txt").read_text().splitlines()) == 2


def test_layers_flatten_to_the_photo(tmp_path, photo, run_command):
    Image.fromarray(photo).save(tmp_path / "a.png")
    Image.fromarray(np.indices((120, 180))[1] > 9).save(mask := tmp_path / "mask.png")
    run_command("segment", tmp_path / "a.png", "-o", tmp_path, "--mask", mask, "--export", "layers")
    scene = fg.load(tmp_path / "a/scene.npz")
    with zipfile.ZipFile(tmp_path / "a/layers.ora") as archive:
        first_member = archive.infolist()[0]
        assert (first_member.filename, first_member.compress_type) == (
            "mimetype",
            zipfile.ZIP_STORED,
        )
        members = {name: archive.read(name) for name in archive.namelist()}
    assert members["mimetype"] == b"image/openraster"
    assert max(Image.open(io.BytesIO(members["Thumbnails/thumbnail.png"])).size) <= 256
    root = ElementTree.fromstring(members["stack.xml"])
    flattened, depths = Image.new("RGBA", (int(root.get("w")), int(root.get("h")))), []
    for layer in reversed(root.findall("stack/layer")):
        canvas = Image.new("RGBA", flattened.size)
        origin = [int(layer.get(axis)) for axis in "xy"]
        canvas.paste(Image.open(io.BytesIO(members[layer.get("src")])), origin)
        flattened.alpha_composite(canvas)
        is_visible = np.asarray(canvas)[..., 3] > 0
        depths += np.unique(scene.layers[is_visible]).tolist()
        kind, _, number = layer.get("name").partition(" ")
        assert set(scene.objects[is_visible]) == {int(number) if kind == "Object" else 0}
    assert depths == sorted(depths) and len(depths) > scene.objects.max() > 0
    for image in (flattened, Image.open(io.BytesIO(members["mergedimage.png"]))):
        assert np.array_equal(image, Image.fromarray(photo).convert("RGBA"))

    depth, is_inside = read_pixels(tmp_path / "a/depth.png"), scene.labels > 0
    assert (depth.dtype, depth.max()) == (np.uint16, 65535)
    assert np.corrcoef(depth[is_inside], scene.phase[is_inside])[0, 1] > 0.9999

    fg.export(scene, tmp_path / "same.ora", photo)
    assert (tmp_path / "same.ora").read_bytes() == (tmp_path / "a/layers.ora").read_bytes()


def test_thin_image_has_a_thumbnail(tmp_path):
    strip = np.tile(np.arange(2000) // 1000, (2, 1))
    fg.export(fg.segment(strip, cues="classic"), tmp_path / "a.ora", strip)
    with zipfile.ZipFile(tmp_path / "a.ora") as archive:
        assert Image.open(archive.open("Thumbnails/thumbnail.png")).size == (256, 1)


def test_invalid_export_arguments(tmp_path, scene, photo):
    for name, image, message in (
        ("a.psd", None, "must end in .json"),
        ("a.ora", None, "image is required"),
        ("a.ora", photo[1:], "has shape"),
    ):
        with pytest.raises(ValueError, match=message):
            fg.export(scene, tmp_path / name, image)
    volume = fg.segment(np.pad(np.ones((4, 4, 4)), 3), spacing=(1, 1, 1), cues="classic")
    with pytest.raises(ValueError, match="needs a 2-D image"):
        fg.export(volume, tmp_path / "a.json")
    with pytest.raises(ValueError, match="got 'voc'"):
        fg.segment_files("a.png", tmp_path, export=["coco", "voc"])


def test_cutouts_of_each_object_and_of_a_blank_image(tmp_path, run_command):
    write_disc_image(tmp_path / "two.png", 1)
    Image.new("L", (64, 64), 99).save(tmp_path / "blank.png")
    for _ in ("done", "current"):
        status, _, errors = run_command(
            "segment", tmp_path, "-o", tmp_path / "out", "--cutout", "--cutout-objects"
        )
        assert status == 0 and "blank.png: no subject was found" in errors
    assert not (tmp_path / "out/blank/cutout.png").exists()
    assert len((tmp_path / "out/blank/objects.csv").read_text().splitlines()) == 1
    truth, objects = make_discs(2, 64)[1], read_pixels(tmp_path / "out/two/objects.png")
    for disc in (truth == 1, truth == 2):
        cutout = read_pixels(tmp_path / f"out/two/object-{int(np.median(objects[disc]))}.png")
        assert compute_iou(cutout[..., 3] > 127, disc) > 0.9
