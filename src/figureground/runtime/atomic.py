"""Atomic file replacement that preserves permissions and symbolic links."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write ``content`` so that readers see either the previous file or the complete new one."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        path.write_bytes(content)
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path.parent}: no such directory")
    temporary_path = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        # Keep the file private until it receives the mode of the file that it replaces.
        temporary_path.touch(0o600 if target.exists() else 0o666)
        temporary_path.write_bytes(content)
        _rename_with_permissions(temporary_path, target)
    finally:
        temporary_path.unlink(missing_ok=True)


def replace_file(staged_path: Path, path: Path) -> None:
    """Replace ``path``, or its target if it is a symbolic link, with ``staged_path``.

    The previous inode is never modified, so its other hard links (backups) keep their content.
    """
    target = path.resolve()
    if target.parent.stat().st_dev == staged_path.parent.stat().st_dev:
        _rename_with_permissions(staged_path, target)
    else:  # a rename cannot cross file systems
        write_atomically(target, staged_path.read_bytes())


def _rename_with_permissions(staged_path: Path, target: Path) -> None:
    if target.exists():
        status = target.stat()
        with suppress(AttributeError, OSError):  # chown is absent on Windows and may be denied
            os.chown(staged_path, -1, status.st_gid)
            os.chown(staged_path, status.st_uid, -1)
        shutil.copymode(target, staged_path)
    staged_path.replace(target)
