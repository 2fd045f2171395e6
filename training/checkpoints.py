"""Checkpoints of the stages that are fitted on the outputs of trained networks."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def compute_checkpoint_key(network_paths: Iterable[Path], *sizes: int) -> str:
    """Hash a stage's inputs, so that retraining a network invalidates the stage's checkpoints."""
    digest = hashlib.sha256(repr(sizes).encode())
    for path in sorted(network_paths):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
