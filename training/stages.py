"""The training stages, in dependency order.

Each row has a function, as ``module:name`` so that it is imported only if it runs, and the default
sizes. It is called as ``function(data_directory, run_directory, weights_directory, **sizes)``.
"""

STAGES: dict[str, tuple[str, dict[str, int]]] = {
    "contours": (
        "training.contours.train:train_contours",
        {"step_count": 25_000, "batch_size": 5},
    ),
    "objects": (
        "training.subjects.train:train_head",
        {"step_count": 10_000, "batch_size": 8, "synthetic_count": 12_645},
    ),
    "embedded": (
        "training.subjects.train:train_embedded_network",
        {"step_count": 21_000, "batch_size": 8, "synthetic_count": 12_645},
    ),
    "orientation": ("training.orientation:fit_orientation", {"synthetic_count": 1500}),
    "refiner": (
        "training.refiner.train:train_refiner",
        {"step_count": 12_000, "batch_size": 12, "synthetic_count": 1200},
    ),
    "cells": (
        "training.cells.train:train_cells",
        {"step_count": 40_000, "batch_size": 24, "synthetic_count": 5000},
    ),
    "router": (
        "training.routing.train:train_router",
        {"step_count": 2000, "batch_size": 96, "synthetic_count": 16_000},
    ),
    "arbiter": ("training.routing.arbiter:fit_arbiter", {"synthetic_count": 800}),
    "constants": (
        "training.constants.fit:fit_constants",
        {"round_count": 3, "synthetic_count": 300},
    ),
    "edges": (
        "training.edges.train:train_edge_networks",
        {"step_count": 12_000, "batch_size": 24, "synthetic_count": 6000},
    ),
    "selection": (
        "training.selection:train_selection",
        {"step_count": 4000, "batch_size": 64, "synthetic_count": 100},
    ),
}
