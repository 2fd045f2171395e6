"""``Models``: the networks of one weights directory, loaded on first use.

This module imports neither numba nor SciPy, so sessions can load while those are imported.
"""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

from figureground.models import download
from figureground.models.backbone import Backbone
from figureground.models.config import ModelConfig
from figureground.models.perceptron import Perceptron
from figureground.models.sessions import (
    BUNDLED_DIRECTORY,
    Session,
    create_session,
    get_inference_thread_count,
)


@dataclass(frozen=True)
class Models:
    """Each file of ``directory`` is read once per instance, and only when it is needed."""

    directory: Path = BUNDLED_DIRECTORY
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def config(self) -> ModelConfig:
        """The parameters that were fitted for these weights."""
        return ModelConfig.load(self.directory)

    @cached_property
    def orientation_perceptron(self) -> Perceptron:
        return Perceptron.load(self.directory / "orientation.npz")

    @cached_property
    def selection_perceptron(self) -> Perceptron:
        return Perceptron.load(self.directory / "selection.npz")

    @cached_property
    def correction_perceptron(self) -> Perceptron:
        return Perceptron.load(self.directory / "correction.npz")

    @cached_property
    def arbiter_perceptron(self) -> Perceptron:
        return Perceptron.load(self.directory / "arbiter.npz")

    def load_session(self, name: str, thread_count: int = 1) -> Session:
        """Return the session of ``directory/NAME.onnx``."""
        path = self.directory / f"{name}.onnx"
        return self._load_once((name, thread_count), lambda: create_session(path, thread_count))

    def load_backbone(self) -> Backbone:
        """Return the backbone, downloading its weights if necessary. Raises ``BackboneError``."""
        weights_path, thread_count = download.fetch_weights(), get_inference_thread_count()
        return self._load_once(
            (weights_path, thread_count),
            lambda: Backbone(weights_path, thread_count, self.directory / "backbone.onnx"),
        )

    def preload_photo_sessions(self) -> None:
        """Load the router and, unless that needs a download, the sessions of the "objects" cue."""
        self.load_session("router")
        if download.is_cached():
            self.load_session("objects", self.load_backbone().thread_count)
            self.load_session("contours")

    def __reduce__(self) -> tuple[type[Models], tuple[Path]]:
        """Sessions cannot be pickled, so another process loads its own."""
        return Models, (self.directory,)

    def _load_once[T](self, key: Hashable, load: Callable[[], T]) -> T:
        # A session's threads do not survive a fork, so the process ID is part of the key.
        key = os.getpid(), key
        if key not in self._cache:
            self._cache[key] = load()
        return cast(T, self._cache[key])


@cache
def get_bundled_models() -> Models:
    """Return the process-wide instance for the weights in the package."""
    return Models()
