"""Finding inputs, executors, interruption and concurrent commands."""

import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from batch_files import get_statuses, read_tree, start_command, write_disc_image
from distributed import Client, LocalCluster
from PIL import Image

import figureground as fg
from figureground.batch import executors
from figureground.batch.options import Options
from figureground.batch.plan import plan_batch
from figureground.batch.run import run_jobs
from figureground.io.manifest import compute_digest, read_manifest
from figureground.models import download
from figureground.runtime import cgroups


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """A directory with 40 images in ``in``, and the results of a serial run in ``serial``."""
    root = tmp_path_factory.mktemp("batch")
    for seed in range(40):
        write_disc_image(root / f"in/{seed}.png", seed)
    fg.segment_files(root / "in", root / "serial")
    return root


def list_result_names(inputs, output_directory):
    results = fg.segment_files(inputs, output_directory)
    return [os.path.relpath(result.output, output_directory) for result in results]


def test_mixed_directory(tmp_path, run_command):
    for name in ("a.png", "a.JPG", "sub/a.png", "sub.png"):
        write_disc_image(tmp_path / name)
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "bro\nken.jpg").write_text("not an image")
    for expected_status, expected_total in (("done", "4 processed"), ("current", "4 up to date")):
        status, output, errors = run_command("segment", tmp_path, "-o", tmp_path / "out", "--json")
        statuses = sorted(json.loads(line)["status"] for line in output.splitlines())
        assert statuses == [expected_status] * 4 + ["failed"]
        skipped, failed, totals = errors.splitlines()
        assert status == 1 and "notes.txt: skipped" in skipped and "bro\\nken.jpg" in failed
        assert expected_total in totals and totals.endswith("1 failed, 1 skipped")
    names = {
        str(path.parent.relative_to(tmp_path / "out")) for path in tmp_path.rglob("labels.png")
    }
    assert names == {"a", "a-2", "sub/a", "sub-2"}


def test_every_file_is_processed_or_reported(tmp_path, run_command, monkeypatch):
    shutil.copy(write_disc_image(tmp_path / "in/locked/a.png"), tmp_path / "in/no suffix")
    (tmp_path / "in/linked").symlink_to("locked")
    for name in ("in/b.CR3", "notes.txt"):
        (tmp_path / name).write_text("not an image")
    original_scandir = os.scandir

    def scan_unless_locked(path):  # file permissions do not restrict root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return original_scandir(path)

    monkeypatch.setattr(os, "scandir", scan_unless_locked)
    _, output, errors = run_command(
        "segment", tmp_path / "in", tmp_path / "*.txt", "-o", tmp_path / "o"
    )
    assert output.splitlines()[-1] == "1 processed, 0 up to date, 3 failed, 1 skipped"
    for message in ("locked: permission denied", "linked: skipped", "camera raw", "notes.txt: "):
        assert message in errors


def test_images_in_the_output_directory_are_reported(tmp_path, run_command):
    write_disc_image(tmp_path / "a.png")
    output_directory = write_disc_image(tmp_path / "selected/nested/b.png").parents[1]
    run_command("segment", tmp_path, "-o", output_directory, "--export", "coco,layers")
    write_disc_image(output_directory / "a/added.png")
    write_disc_image(output_directory / "a/selection/mask.png")
    _, output, errors = run_command("segment", tmp_path, "-o", output_directory)
    assert output.endswith("0 processed, 1 up to date, 0 failed, 2 skipped\n")
    assert "b.png: skipped: it is inside the output" in errors and "added.png: skipped" in errors
    assert get_statuses(output_directory / "nested", output_directory) == ["done"]


@pytest.mark.parametrize("pattern", ["", "*.png"])
def test_colliding_directories_are_kept_apart(tmp_path, pattern):
    for name in ("x/frames/001.png", "y/frames/001.png", "y/frames/002.png", "z/extra.png"):
        write_disc_image(tmp_path / name)
    inputs = [tmp_path / name / pattern for name in ("x/frames", "y/frames", "z")]
    expected = ["x/frames/001", "y/frames/001", "y/frames/002", "extra"]
    assert list_result_names(inputs, tmp_path / "out") == expected
    assert get_statuses(inputs[::-1], tmp_path / "out") == ["current"] * 4
    assert get_statuses(tmp_path / "y/frames", tmp_path / "out") == ["current"] * 2


def test_colliding_directories_of_separate_runs_are_kept_apart(tmp_path):
    for name in ("clip1/001.png", "clip2/001.png", "clip2/002.png"):
        write_disc_image(tmp_path / name)
    for _ in range(2):
        assert list_result_names(tmp_path / "clip1", tmp_path / "out") == ["001"]
        assert list_result_names(tmp_path / "clip2", tmp_path / "out") == ["clip2/001", "clip2/002"]
    assert (
        get_statuses([tmp_path / "clip1", tmp_path / "clip2"], tmp_path / "out") == ["current"] * 3
    )


def test_name_that_the_console_cannot_encode(tmp_path):
    process = subprocess.run(
        [sys.executable, "-m", "figureground", "segment", write_disc_image(tmp_path / "猫.png")],
        cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True,
    )  # fmt: skip
    assert process.returncode == 0 and rb"\u732b: 2 segments" in process.stdout


def test_fallback_is_reported_once_and_recomputed_later(tmp_path, photo):
    for index in range(8):  # enough for two workers
        Image.fromarray(photo).save(tmp_path / f"{index}.png")
    offline = {download.DIRECTORY_VARIABLE: str(tmp_path / "no models"), "OMP_NUM_THREADS": "2"}
    for inputs, status in ((tmp_path, "done"), (tmp_path / "0.png", "current")):
        process = start_command("segment", inputs, "-o", tmp_path / "out", "--cutout", **offline)
        output, errors = process.communicate()
        results = [json.loads(line) for line in output.splitlines()]
        assert {(result["status"], result["cues"]) for result in results} == {(status, "learned")}
        assert all(result["fallback"] for result in results)
        assert errors.count("figureground fetch") == 1
    (result,) = fg.segment_files(tmp_path / "0.png", tmp_path / "out")
    assert (result.status, result.cues, result.fallback) == ("done", "objects", None)
    assert "removed cutout.png" in result.notes[0]
    assert get_statuses(tmp_path / "0.png", tmp_path / "out") == ["current"]


def test_thread_pool_matches_serial_run(batch):
    with ThreadPoolExecutor(3) as executor:
        fg.segment_files(batch / "in", batch / "threads", executor)
    assert read_tree(batch / "threads") == read_tree(batch / "serial")


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_run_resumes(batch, stop_signal):
    output_directory = batch / stop_signal.name
    process = start_command("segment", batch / "in", "-o", output_directory)
    process.stdout.readline()
    process.send_signal(stop_signal)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert set(get_statuses(batch / "in", output_directory)) == {"current", "done"}
    assert read_tree(output_directory) == read_tree(batch / "serial")


def test_concurrent_commands_leave_consistent_directories(batch):
    """Two commands race to create the directories, then to replace them with different results."""
    output_directory, pattern = batch / "raced", batch / "in/1?.png"
    expected_names = {name for name in read_tree(batch / "serial") if re.match(r"1\d", name)}
    for option_lists in ([[], []], [["-n", 1], ["-n", 2]]):
        processes = [
            start_command("segment", pattern, "-o", output_directory, *options, OMP_NUM_THREADS="1")
            for options in option_lists
        ]
        for process in processes:
            errors = process.communicate(timeout=120)[1]
            assert process.returncode == 0, errors
        assert read_tree(output_directory).keys() == expected_names
        for directory in output_directory.iterdir():
            files = read_manifest(directory).files
            assert files and all(
                [compute_digest(directory / name)] == files[name] for name in files
            )


@pytest.mark.parametrize("seed", [0, 1])
def test_directory_taken_after_planning_is_not_reused(tmp_path, seed):
    stale_plan = plan_batch([write_disc_image(tmp_path / "first/a.png")], tmp_path / "out")
    fg.segment_files(write_disc_image(tmp_path / "second/a.png", seed), tmp_path / "out")
    expected = read_tree(tmp_path / "out/a")
    (result,) = run_jobs(stale_plan, Options(), None)
    assert result.output.endswith("a-2") and read_tree(tmp_path / "out/a") == expected


def test_killed_local_worker_loses_no_image(batch, monkeypatch):
    monkeypatch.setattr(executors, "get_thread_count", lambda: 2)
    with executors.open_local_executor(40) as executor:
        results = run_jobs(plan_batch([batch / "in"], batch / "killed"), Options(), executor)
        next(results)
        multiprocessing.active_children()[0].kill()
        with pytest.raises(RuntimeError, match="died twice"):
            executor.submit(os._exit, 1).result()
        assert [result.error for result in results] == [None] * 39
    assert read_tree(batch / "killed") == read_tree(batch / "serial")


def test_scheduler_without_workers_that_is_then_lost(batch, tmp_path):
    command = [sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            address = next(line for line in scheduler.stderr if "Scheduler at" in line).split()[-1]
            process = start_command("segment", batch / "in", "-o", tmp_path, "--scheduler", address)
            assert "has no workers" in process.stderr.readline()
        finally:
            scheduler.kill()
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "Traceback" not in errors and "lost the scheduler" in errors
    assert errors.endswith("0 processed, 0 up to date, 40 failed, 0 skipped\n")


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        (
            "0::/pod/box/task",
            {"pod/cpu.max": "150000 100000", "pod/box/cpu.max": "max 100000",
             "pod/box/memory.max": "2000", "pod/box/task/memory.max": "max"},
        ),
        (
            "4:memory:/docker/abc\n3:cpu,cpuacct:/job\n0::/",
            {"cpu/job/cpu.cfs_quota_us": "150000", "cpu/job/cpu.cfs_period_us": "100000",
             "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000",
             "memory/memory.limit_in_bytes": "2000"},
        ),
    ],
)  # fmt: skip
def test_cgroup_limits(tmp_path, memberships, files):
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": memberships}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (cgroups.read_cpu_quota(tmp_path), cgroups.read_memory_limit(tmp_path)) == (1.5, 2000)


def test_killed_dask_worker_loses_no_image(batch):
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            options = "--scheduler", address, "--export", "coco"
            process = start_command("segment", batch / "in", "-o", batch / "dask", *options)
            process.stdout.readline()
            workers[0].kill()
            errors = process.communicate(timeout=120)[1]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert process.returncode == 0, errors
    actual, serial = read_tree(batch / "dask"), read_tree(batch / "serial")
    assert len(json.loads(actual["coco.json"])["images"]) == 40
    assert all(actual[name] == serial[name] for name in serial if not name.endswith(".json"))
