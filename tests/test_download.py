"""The download of the backbone's weights, against a local mock of the hub."""

import hashlib
import time
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from figureground.models import download

WEIGHTS = b"mock weights"


@pytest.fixture(autouse=True)
def use_mock_hub(mock_hub, monkeypatch, tmp_path):
    """Use an empty cache and the client's default timeout, and skip the client's retry delays."""
    mock_hub.content = WEIGHTS
    monkeypatch.setattr(download, "SHA256", hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.delenv(download.DIRECTORY_VARIABLE, raising=False)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, mock_hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", mock_hub.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
    monkeypatch.setattr(_http, "time", SimpleNamespace(**vars(time) | {"sleep": lambda _: None}))


@pytest.mark.parametrize(("delays", "statuses"), [([5], []), ([], [429]), ([], [503, 429, 502])])
def test_fetch_survives_a_slow_response_or_transient_errors(
    mock_hub, run_command, delays, statuses
):
    mock_hub.delays, mock_hub.error_statuses = list(delays), list(statuses)
    assert run_command("fetch")[0] == 0
    assert download.is_cached() and download.fetch_weights().read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("content", "statuses", "reason"),
    [(b"", [], "404"), (WEIGHTS, [503] * 100, "503"), (b"wrong weights", [], "SHA-256")],
)
def test_next_call_succeeds_once_the_hub_recovers(mock_hub, content, statuses, reason):
    mock_hub.content, mock_hub.error_statuses = content, list(statuses)
    with pytest.raises(download.BackboneError, match=f"{reason}.*figureground fetch"):
        download.fetch_weights()
    mock_hub.content, mock_hub.error_statuses = WEIGHTS, []
    assert download.fetch_weights().read_bytes() == WEIGHTS


def test_many_calls_do_not_each_wait_for_a_failing_hub(mock_hub, monkeypatch):
    mock_hub.error_statuses = [503] * 2000
    assert not download.is_available()
    mock_hub.requests.clear()
    mock_hub.delays = [0.5] * 3
    assert not any(download.is_available() for _ in range(1000))
    assert len(mock_hub.requests) == 1

    mock_hub.delays, mock_hub.error_statuses = [], []
    later_clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 600)
    monkeypatch.setattr(download, "time", later_clock)
    assert download.is_available()


@pytest.mark.parametrize("name", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_effectively_infinite_timeout_setting_is_accepted(monkeypatch, name):
    monkeypatch.setattr(constants, name, 10**9)
    assert download.fetch_weights().read_bytes() == WEIGHTS


def test_corrupt_cached_file_is_downloaded_again():
    download.fetch_weights().write_bytes(b"truncated")
    assert not download.is_cached()
    assert download.fetch_weights().read_bytes() == WEIGHTS


def test_user_directory_is_rechecked_and_never_downloaded_into(mock_hub, monkeypatch, tmp_path):
    monkeypatch.setenv(download.DIRECTORY_VARIABLE, str(tmp_path))
    with pytest.raises(download.BackboneError, match=download.DIRECTORY_VARIABLE):
        download.fetch_weights()
    (path := tmp_path / download.WEIGHTS_FILENAME).write_bytes(WEIGHTS)
    assert download.fetch_weights() == path
    assert not mock_hub.requests
