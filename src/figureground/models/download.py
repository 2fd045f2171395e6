"""Locate, download and verify the backbone's weights. No other module downloads anything."""

import hashlib
import os
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

REPOSITORY, WEIGHTS_FILENAME = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
#: Environment variable that names a directory with the weights, to be used instead of the hub.
DIRECTORY_VARIABLE = "FIGUREGROUND_BACKBONE"
#: A failed retry postpones the next one by this multiple of its own duration.
_BACKOFF_FACTOR = 20
#: The client passes its timeouts to ``poll``, which overflows above 2**31 ms (about 25 days).
_MAX_TIMEOUT_SECONDS = 2_000_000


class BackboneError(OSError):
    """The backbone's weights are missing or corrupt, and could not be downloaded."""


class _Failure(NamedTuple):
    message: str
    retry_time: float  #: on the ``time.monotonic`` clock


_last_failures: dict[Path, _Failure] = {}


def fetch_weights() -> Path:
    """Return the path of the verified weights, downloading them if necessary.

    The hub's client is imported only for a download. Raises ``BackboneError``.
    """
    path = _get_weights_path()
    if _is_intact(path):
        return path
    if os.environ.get(DIRECTORY_VARIABLE):
        raise BackboneError(
            f"{DIRECTORY_VARIABLE} is set, but {path} is missing, corrupt or not revision "
            f"{REVISION[:7]} of {REPOSITORY}; create it with `figureground fetch --to DIR`"
        )
    _download_with_backoff(path)
    return path


def is_available() -> bool:
    """Return whether ``fetch_weights`` succeeds. This may start a download."""
    try:
        fetch_weights()
    except BackboneError:
        return False
    return True


def is_cached() -> bool:
    """Return whether verified weights are on disk. This never uses the network."""
    return _is_intact(_get_weights_path())


def _get_weights_path() -> Path:
    """Return the path in the user's directory, or in the hub's documented cache layout."""
    if directory := os.getenv(DIRECTORY_VARIABLE):
        return Path(directory).expanduser() / WEIGHTS_FILENAME
    home = os.getenv("HF_HOME") or f"{os.getenv('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    hub = os.getenv("HF_HUB_CACHE") or os.getenv("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    model = Path(os.path.expandvars(hub)).expanduser() / f"models--{REPOSITORY.replace('/', '--')}"
    return model / "snapshots" / REVISION / WEIGHTS_FILENAME


def _is_intact(path: Path) -> bool:
    try:
        status = path.stat()
        return _hash_file(path, status.st_size, status.st_mtime_ns) == SHA256
    except OSError:
        return False


@cache
def _hash_file(path: Path, size: int, modification_time: int) -> str:
    """Return the file's SHA-256. ``size`` and ``modification_time`` only key the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _download_with_backoff(path: Path) -> None:
    """Download to ``path``. Repeated failures take at most 5% of a long batch's time.

    They all raise the first failure's message, so that callers can report it once.
    """
    failure, start_time = _last_failures.get(path), time.monotonic()
    if failure and start_time < failure.retry_time:
        raise BackboneError(failure.message)
    try:
        _download_weights(path, is_retry=failure is not None)
    except Exception as error:  # the client's exceptions have no common base class
        if failure:
            now = time.monotonic()
            failure = failure._replace(retry_time=now + _BACKOFF_FACTOR * (now - start_time))
        else:
            failure = _Failure(_format_failure(error), retry_time=start_time)
        _last_failures[path] = failure
        raise BackboneError(failure.message) from error
    _last_failures.pop(path, None)


def _download_weights(path: Path, is_retry: bool) -> None:
    """The client handles timeouts, retries and progress, and locks against other processes."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    constants.HF_HUB_DISABLE_TELEMETRY = True  # in case the caller imported the client earlier
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, name, min(getattr(constants, name), _MAX_TIMEOUT_SECONDS))
    if is_retry:
        # One request shows whether the hub is back; the client's retries take at least 23 s.
        url = hf_hub_url(REPOSITORY, WEIGHTS_FILENAME, revision=REVISION)
        get_hf_file_metadata(url, token=False, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    hf_hub_download(
        REPOSITORY,
        WEIGHTS_FILENAME,
        revision=REVISION,
        cache_dir=path.parents[3],
        token=False,
        force_download=path.exists() and not _is_intact(path),
    )
    if not _is_intact(path):
        raise ValueError(f"the SHA-256 of {path.name} is not {SHA256}")


def _format_failure(error: Exception) -> str:
    cause = error.__cause__ or error  # the client wraps network errors in a generic message
    reason = " ".join((str(cause) or type(cause).__name__).split())[:200]
    return (
        f"failed to download {REPOSITORY}: {reason}; run `figureground fetch` when online, "
        f"or set {DIRECTORY_VARIABLE} to a directory that contains {WEIGHTS_FILENAME}"
    )
