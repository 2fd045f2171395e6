"""Uniform errors for files that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def wrap_read_errors(path: Path, kind: str) -> Iterator[None]:
    """Re-raise any exception as a ValueError that names ``path`` and the expected ``kind``.

    Decoders raise many exception types on corrupt input. A missing file raises FileNotFoundError.
    """
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file")
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"{path}: cannot read it as {kind}: {str(error) or type(error).__name__}"
        ) from error
