"""The stage that trains the edge decoder and the mask classifier on the same examples."""

from pathlib import Path

from figureground.models.store import Models
from training.edges.classifier import train_mask_classifier
from training.edges.decoder import train_edge_decoder
from training.edges.examples import cache_edge_examples


def train_edge_networks(
    data_directory: Path, run_directory: Path, weights_directory: Path,
    step_count: int, batch_size: int, synthetic_count: int,
) -> None:  # fmt: skip
    """Write ``edges.onnx`` and, after a quarter as many steps, ``masks.onnx``."""
    models = Models(weights_directory)
    paths = cache_edge_examples(data_directory, run_directory, models, synthetic_count)
    train_edge_decoder(
        paths, run_directory, weights_directory / "edges.onnx", step_count, batch_size
    )
    train_mask_classifier(
        paths, run_directory, weights_directory / "masks.onnx", step_count // 4 + 1, batch_size
    )
