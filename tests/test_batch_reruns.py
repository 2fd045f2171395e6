"""A rerun recomputes what has changed, and loses no result, edit or backup."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from batch_files import get_statuses, read_pixels, read_tree, write_disc_image

import figureground as fg
from figureground.batch import freshness
from figureground.io import result_directory
from figureground.runtime.timing import collect_stage_timings, time_stage


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def image():
    return write_disc_image(Path("photos/a.png"))


def read_coco_file_names(path="out/coco.json"):
    return [image["file_name"] for image in json.loads(Path(path).read_text())["images"]]


def test_changes_are_recomputed(image):
    assert get_statuses(image, "out") + get_statuses(image, "out") == ["done", "current"]
    assert get_statuses(write_disc_image(image, 1), "out") == ["done"]
    Path("out/a/figure.png").unlink()
    assert get_statuses(image, "out") == ["done"]
    for seed in (0, 1):
        assert get_statuses(image, "out", mask=write_disc_image(Path("mask.png"), seed)) == ["done"]


def test_optional_outputs_stay_until_the_scene_changes(image):
    assert get_statuses(image, "out", report=True) + get_statuses(image, "out") == [
        "done",
        "current",
    ]
    assert get_statuses(image, "out", cutout=True) == ["done"]
    assert get_statuses(image, "out", cutout=True, report=True) == ["current"]
    (result,) = fg.segment_files(write_disc_image(image, 1), "out")
    (note,) = result.notes
    for name in ("report.html", "cutout.png"):
        assert name in note and not Path("out/a", name).exists()


@pytest.mark.parametrize("name", ["a.txt", "labels.png", "objects.csv"])
def test_edited_file_stays_until_the_request_changes(image, name, monkeypatch):
    fg.segment_files(image, "out", export="yolo")
    (path := Path("out/a", name)).write_text("edited")
    (result,) = fg.segment_files(image, "out", export="yolo")
    assert result.status == "current" and f"kept the edited {name}" in result.notes[0]
    assert get_statuses(image, "out", export="yolo,coco") == ["done"]
    monkeypatch.setattr(freshness, "__version__", "99")
    assert get_statuses(image, "out") + get_statuses(image, "out", export="coco") == [
        "done",
        "current",
    ]
    assert path.read_text() == "edited"

    (result,) = fg.segment_files(write_disc_image(image, 1), "out", export="yolo,coco")
    backup = path.with_stem(f"{path.stem}.kept-1")
    assert backup.read_text() == "edited" and backup.name in result.notes[0]
    assert path.read_bytes() != b"edited"


def test_edited_file_stays_if_new_options_do_not_affect_it(image):
    fg.segment_files(image, "out", export="yolo")
    Path("out/a/a.txt").write_text("edited")
    assert get_statuses(image, "out", export="yolo", n_segments=2) == ["done"]
    assert Path("out/a/a.txt").read_text() == "edited"


def test_foreign_files_are_never_overwritten(image):
    foreign_content = write_disc_image(Path("out/a/labels.png"), 2).read_bytes()
    fg.segment_files(image, "out")
    for name in ("notes.txt", "labels.png", "report.html"):
        Path("out/a-2", name).write_text(name)
    fg.segment_files(image, "out", report=True)
    fg.segment_files(write_disc_image(Path("second/a.png"), 1), "out")
    files = read_tree(Path("out"))
    assert files["a/labels.png"] == foreign_content and "a-3/labels.png" in files
    assert {b"notes.txt", b"labels.png", b"report.html"} < set(files.values())


def test_hard_link_backup_is_not_modified(image, run_command):
    fg.segment_files(image, "out", export="coco")
    run_command("cut", "out/a", "-n", 2, "-o", "out/cut.png")
    shutil.copytree("out", "backup", copy_function=os.link)
    expected = read_tree(Path("backup"))
    run_command("cut", "out/a", "-n", 1, "-o", "out/cut.png", "--force")
    fg.segment_files(write_disc_image(image, 1), "out", export="coco")
    fg.load("out/a/scene.npz").save("out/a/scene.npz")
    assert read_tree(Path("backup")) == expected
    assert all(content != expected[name] for name, content in read_tree(Path("out")).items())


def test_replaced_files_keep_permissions_and_symbolic_links(image, run_command):
    fg.segment_files(image, "out")
    Path("out/a/scene.npz").chmod(0o640)
    Path("out/a/figure.png").symlink_to(Path("out/a/figure.png").rename("moved.png").resolve())
    fg.segment_files(write_disc_image(image, 1), "out")
    scene = fg.load("out/a/scene.npz")
    assert Path("out/a/scene.npz").stat().st_mode & 0o777 == 0o640
    assert np.array_equal(read_pixels("moved.png"), scene.figure * 255)

    Path("link.png").symlink_to(target := write_disc_image(Path("target.png")))
    target.chmod(0o604)
    run_command("cut", "out/a", "-n", 2, "-o", "link.png", "--force")
    assert np.array_equal(read_pixels(target), scene.cut(2))
    assert target.stat().st_mode & 0o777 == 0o604


def test_interrupted_update_is_completed_without_backups(image, monkeypatch):
    fg.segment_files(image, "out")
    fg.segment_files(write_disc_image(image, 1), "expected")
    replace_file = result_directory.replace_file

    def replace_until_figure(staged_path, path):
        if path.name == "figure.png":
            raise KeyboardInterrupt
        replace_file(staged_path, path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(result_directory, "replace_file", replace_until_figure)
        fg.segment_files(image, "out")
    assert get_statuses(image, "out") == ["done"]
    assert read_tree(Path("out")) == read_tree(Path("expected"))


def test_failed_rerun_changes_nothing(image):
    fg.segment_files(".", "out", export="coco")
    expected = read_tree(Path("out"))
    assert get_statuses("misspelled", "out") == ["failed"]
    assert get_statuses("photos", "out", mask="misspelled.png") == ["failed"]
    image.write_text("corrupt")
    assert get_statuses("photos", "out", export="coco") == ["failed"]
    assert read_tree(Path("out")) == expected


def test_renamed_input_directory_keeps_its_results(image):
    fg.segment_files("photos", "out", export="coco")
    Path("photos").rename("archived")
    with pytest.warns(match="1 missing image"):
        fg.segment_files(write_disc_image(Path("new/b.png"), 1), "out", export="coco")
    assert read_coco_file_names() == ["new/b.png", "photos/a.png"]
    assert get_statuses("archived", "out", export="coco") == ["current"]
    assert read_coco_file_names() == ["archived/a.png", "new/b.png"]


@pytest.mark.parametrize("content", ["{}", "", "[1]", '{"images": [{}], "annotations": [3]}', None])
def test_invalid_annotations_are_reported_and_recovered(image, content):
    fg.segment_files(image, "out", export="coco")
    expected = json.loads(Path("out/coco.json").read_text())["annotations"]
    path = Path("out/a/annotations.json")
    path.unlink() if content is None else path.write_text(content)
    with pytest.warns(match="annotations.json"):
        assert get_statuses(write_disc_image(Path("photos/b.png")), "out", export="coco") == [
            "done"
        ]
    assert read_coco_file_names() == ["a.png", "b.png"]
    assert json.loads(Path("out/coco.json").read_text())["annotations"][:1] == expected


@pytest.mark.parametrize("change", [{"files": []}, {"extras": {"coco": 1}}, {"source": None}])
def test_invalid_manifest_loses_no_coco_entry(image, change):
    fg.segment_files(image, "out", export="coco")
    path = Path("out/a/figureground.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.warns(match="coco.previous-1.json"):
        assert get_statuses(write_disc_image(Path("photos/b.png")), "out") == ["done"]
    assert read_coco_file_names("out/coco.previous-1.json") == ["a.png"]


@pytest.mark.parametrize("change", [{"categories": [{"name": "cat"}]}, {"info": {}}])
def test_edited_coco_file_stays_after_an_identical_rerun(image, change):
    fg.segment_files("photos", "out", export="coco")
    path = Path("out/coco.json")
    path.write_text(edited := json.dumps(json.loads(path.read_text()) | change))
    with pytest.warns(match="kept the edited"):
        fg.segment_files("photos", "out", export="coco")
    assert path.read_text() == edited


def convert_to_release_format(directory, source):
    """Rewrite a manifest as version 0.3.0 wrote it for the default options."""
    request = {
        "version": "0.3.0", "source": hashlib.sha256(source.read_bytes()).hexdigest(),
        "n_segments": None, "cues": "auto", "nearness": None, "seeds": None, "mask": None,
        "channel_axis": None, "spacing": None, "full_size": False, "nodes": "regions",
        "unknown": 0, "tile": None,
    }  # fmt: skip
    manifest = json.loads((directory / "figureground.json").read_text())
    del manifest["version"], manifest["summary"]["fallback"]
    manifest["recipe"] = hashlib.sha256(repr(request).encode()).hexdigest()
    manifest["source"] = os.path.relpath(source, directory)
    (directory / "figureground.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(("version", "expected_status"), [("0.3.0", "current"), ("99", "done")])
def test_output_of_version_0_3_resumes(version, expected_status, monkeypatch):
    """That version numbered the equal names of two input directories."""
    for seed, name in enumerate(["001", "001-2"]):
        source = write_disc_image(Path(f"clip{seed}/001.png"), seed)
        fg.segment_files(source, "out", export="coco,yolo")
        convert_to_release_format(Path("out", name), source)
    Path("out/001-2/001.txt").write_text("edited")
    monkeypatch.setattr(freshness, "__version__", version)
    assert get_statuses(["clip0", "clip1"], "out") == [expected_status] * 2
    assert sorted(os.listdir("out")) == ["001", "001-2", "coco.json"]
    assert Path("out/001-2/001.txt").read_text() == "edited"
    assert read_coco_file_names() == ["clip0/001.png", "clip1/001.png"]


def test_repeated_stage_timings_add_up(monkeypatch):
    clock = iter([0, 1, 10, 12])
    with monkeypatch.context() as patch, collect_stage_timings() as seconds:
        patch.setattr("time.perf_counter", lambda: next(clock))
        for _ in range(2):
            with time_stage("read"):
                pass
    assert seconds == {"read": 3}
