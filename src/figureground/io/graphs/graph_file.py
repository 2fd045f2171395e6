"""The bytes and text of a file that may be compressed."""

import bz2
import gzip
import io
import lzma
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from figureground.io.graphs.limits import MAX_LINE_LENGTH, check_expanded_size

_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CHUNK_SIZE = 2**16


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix before any compression suffix."""
    return (path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


class GraphFile:
    """Reads ``path`` once, so it may be a pipe, and checks its expanded size without storing it."""

    def __init__(self, path: Path) -> None:
        self._stored_bytes = path.read_bytes()
        self._decompress = _DECOMPRESSORS.get(path.suffix.lower())
        if self._decompress:
            with self._open_stream() as stream:
                while stream.read(_CHUNK_SIZE):
                    check_expanded_size(stream.tell(), len(self._stored_bytes))

    def read_bytes(self) -> bytes:
        with self._open_stream() as stream:
            return stream.read()

    def iter_text_chunks(self) -> Iterator[str]:
        """Decode UTF-8 in chunks of whole lines, with line endings converted to line feeds."""
        stream = io.TextIOWrapper(self._open_stream(), "utf-8-sig")
        try:
            while chunk := stream.read(_CHUNK_SIZE):
                chunk += stream.readline(MAX_LINE_LENGTH + 1)
                if len(chunk) - chunk.rfind("\n", 0, -1) > MAX_LINE_LENGTH + 2:
                    raise ValueError(f"a line exceeds the limit of {MAX_LINE_LENGTH:,} characters")
                yield chunk
        except UnicodeDecodeError:
            raise ValueError("it is not UTF-8 text; save it as UTF-8") from None

    def _open_stream(self) -> BinaryIO:
        stream = io.BytesIO(self._stored_bytes)
        return self._decompress(stream) if self._decompress else stream
