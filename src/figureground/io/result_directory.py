"""Create or update the result directory of one image without losing a file of the user's."""

import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from figureground.io.manifest import (
    MANIFEST_NAME,
    Manifest,
    get_hidden_sibling,
    iter_numbered_paths,
    lock_file,
    move_to_backup,
    read_manifest,
)
from figureground.runtime.atomic import replace_file, write_atomically

#: By name: a file's content, or a finished directory to be moved into the result directory.
type Files = Mapping[str, bytes | Path]


def has_result_for(directory: Path, source: Path) -> bool:
    manifest = read_manifest(directory)
    return manifest is not None and manifest.matches_source(source, directory)


def is_usable_for(directory: Path, source: Path) -> bool:
    """Whether ``directory`` is absent, is empty, or holds an earlier result for ``source``."""
    is_free = not directory.exists() or (directory.is_dir() and not any(directory.iterdir()))
    return is_free or has_result_for(directory, source)


def update_source(directory: Path, source: Path) -> None:
    """Record the new path of an input that was moved."""
    with lock_file(directory / ".lock"):
        if manifest := read_manifest(directory):
            write_atomically(
                directory / MANIFEST_NAME, manifest.with_source(source, directory).to_json()
            )


def publish_result(
    preferred_directory: Path, source: Path, manifest: Manifest, files: Files
) -> tuple[Path, list[str]]:
    """Write ``files`` and ``manifest``. Return the directory, and notes on the earlier files.

    If another process has taken ``preferred_directory``, the next numbered name is used. A new
    directory appears atomically. In an existing one each file does, and the manifest is last.
    """
    candidates = (
        path for path in iter_numbered_paths(preferred_directory) if is_usable_for(path, source)
    )
    while True:
        directory = next(candidates)
        manifest = manifest.with_source(source, directory)
        if not read_manifest(directory) and _create_directory(directory, manifest, files):
            return directory, []
        with lock_file(directory / ".lock"):
            previous = read_manifest(directory)
            if previous and previous.matches_source(source, directory):
                return directory, _update_directory(directory, previous, manifest, files)


def describe_edited_files(names: list[str]) -> list[str]:
    return [f"kept the edited {name}; delete it to have it regenerated" for name in names]


def _create_directory(directory: Path, manifest: Manifest, files: Files) -> bool:
    """Return False if another process created the directory first."""
    staging_root = get_hidden_sibling(directory)
    staging_directory = staging_root / secrets.token_hex(6)
    try:
        _stage_files(staging_directory, {**files, MANIFEST_NAME: manifest.to_json()})
        with suppress(FileNotFoundError):
            directory.rmdir()  # raises unless it is empty
        staging_directory.rename(directory)
    except OSError:
        if not read_manifest(directory):
            raise
        return False
    finally:
        # Once the directory exists, every other staging directory is obsolete.
        obsolete = staging_root if read_manifest(directory) else staging_directory
        shutil.rmtree(obsolete, ignore_errors=True)
        with suppress(OSError):
            staging_root.rmdir()
    return True


def _update_directory(
    directory: Path, previous: Manifest, manifest: Manifest, files: Files
) -> list[str]:
    # An edit stays valid if the request is the same, or if the generated content is.
    is_same_request = previous.fingerprint == manifest.fingerprint
    edited_names = [
        name
        for name in files
        if (is_same_request or manifest.files[name][0] in previous.files.get(name, ()))
        and previous.is_edited(directory / name)
    ]
    new_files = {name: content for name, content in files.items() if name not in edited_names}
    if (previous.recipe, previous.version) == (manifest.recipe, manifest.version):
        # A concurrent process may have added optional outputs of the same scene.
        extras = {
            key: names for key, names in previous.extras.items() if key not in manifest.extras
        }
        digests = {name: previous.files[name] for names in extras.values() for name in names}
        manifest = replace(
            manifest, extras=extras | manifest.extras, files=digests | manifest.files
        )
    # If the update is interrupted, this manifest accepts both generations and is never up to date.
    all_digests = {
        name: previous.files.get(name, []) + manifest.files.get(name, [])
        for name in previous.files | manifest.files
    }
    interim = replace(previous, version=None, files=all_digests)
    obsolete_names = [
        name
        for name in all_digests
        if name not in manifest.files and interim.is_unmodified(directory / name)
    ]
    notes = describe_edited_files(edited_names)
    if obsolete_names:
        notes.append(f"removed {', '.join(obsolete_names)}, which showed an earlier result")
    staging_directory = directory / ".partial"
    shutil.rmtree(staging_directory, ignore_errors=True)
    try:
        _stage_files(staging_directory, new_files)
        write_atomically(directory / MANIFEST_NAME, interim.to_json())
        for name in obsolete_names:
            (directory / name).rename(staging_directory / f"{name}.old")
        for name in new_files:
            path = directory / name
            if path.exists() and not interim.is_unmodified(path):
                notes.append(f"renamed the edited {name} to {move_to_backup(path).name}")
            elif path.is_dir():
                path.rename(staging_directory / f"{name}.old")
            replace_file(staging_directory / name, path)
        write_atomically(directory / MANIFEST_NAME, manifest.to_json())
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return notes


def _stage_files(staging_directory: Path, files: Files) -> None:
    staging_directory.mkdir(parents=True)
    for name, content in files.items():
        if isinstance(content, Path):
            content.rename(staging_directory / name)
        else:
            (staging_directory / name).write_bytes(content)
