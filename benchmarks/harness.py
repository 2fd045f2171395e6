"""Timers, peak memory measurement and Markdown tables."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable


def measure_seconds(task: Callable[[], object], budget_seconds: float = 1.0) -> float:
    """Return the shortest time of the runs that fit in ``budget_seconds``; at least one runs."""
    best_seconds, deadline = math.inf, time.perf_counter() + budget_seconds
    while True:
        start_time = time.perf_counter()
        task()
        best_seconds = min(best_seconds, time.perf_counter() - start_time)
        if time.perf_counter() > deadline:
            return best_seconds


def measure_warm_seconds(task: Callable[[], object], budget_seconds: float = 1.0) -> float:
    """Like ``measure_seconds``, after one warm-up run."""
    task()
    return measure_seconds(task, budget_seconds)


def measure_in_subprocess(setup: str, statement: str, run_count: int = 1) -> tuple[float, float]:
    """Return the shortest time of ``statement``, and the process's peak memory in MB (Linux)."""
    code = (
        f"import re, timeit, numpy as np, figureground as fg\n{setup}\n"
        f"timer = timeit.Timer({statement!r}, 'import gc; gc.enable()', globals=globals())\n"
        f"seconds = min(timer.repeat({run_count}, 1))\n"
        "peak_kilobytes = re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1]\n"
        "print(seconds, int(peak_kilobytes) / 1e3)"
    )
    process = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE)
    seconds, peak_megabytes = process.stdout.split()[-2:]
    return float(seconds), float(peak_megabytes)


def run_python(*arguments, **environment):
    """Run the interpreter with ``arguments`` and extra ``environment`` variables."""
    subprocess.run(
        [sys.executable, *map(str, arguments)],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
    )


def run_command(temporary_directory, *arguments, **environment):
    """Run ``figureground`` with a new output directory inside ``temporary_directory``."""
    output_directory = tempfile.mkdtemp(dir=temporary_directory)
    run_python("-m", "figureground", *arguments, "-o", output_directory, **environment)


def _format_cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> list[list[object]]:
    """Print a Markdown table, flushing each row as it is computed, and return the rows."""
    print("\n| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    printed_rows = []
    for row in rows:
        printed_rows.append(list(row))
        print("| " + " | ".join(map(_format_cell, printed_rows[-1])) + " |", flush=True)
    return printed_rows
