"""Time every function, command and export: python -m benchmarks.speed PHOTOS [NAME...]

PHOTOS is a directory of 481x321 JPEG photos, such as BSDS's val. NAME is a table or a group.
"""

import argparse
import compileall
import tempfile
import time
from pathlib import Path

import figureground
from benchmarks.harness import print_table
from benchmarks.speed import clustering, commands, files, images, latency, papers, solver

GROUPS = {
    "breadth": {
        "latency": latency.benchmark_latency,
        "images": images.benchmark_images,
        "scenes": images.benchmark_scenes,
        "files": files.benchmark_files,
        "plots": files.benchmark_plots,
        "clustering": clustering.benchmark_clustering,
        "papers": papers.benchmark_papers,
        "commands": commands.benchmark_commands,
    },
    "solver": {
        "grids": solver.benchmark_grids,
        "graphs": solver.benchmark_graphs,
        "small": solver.benchmark_small,
        "bandwidth": solver.benchmark_bandwidth,
    },
}
BENCHMARKS = GROUPS["breadth"] | GROUPS["solver"]
HEADER = ["Task", "Seconds", "Baseline", "Baseline seconds", "Ratio"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos", type=Path)
parser.add_argument("names", nargs="*", choices=[*GROUPS, *BENCHMARKS], help="default: all")
options = parser.parse_args()
names = [name for choice in options.names or GROUPS for name in GROUPS.get(choice, [choice])]
photo_paths, rows = tuple(sorted(options.photos.glob("*.jpg"))), []
compileall.compile_dir(Path(figureground.__file__).parent, quiet=1)  # as an installer does
with tempfile.TemporaryDirectory() as directory:
    for name in names:
        print(f"\n### {name}")
        start_time = time.perf_counter()
        results = BENCHMARKS[name](photo_paths, Path(directory))
        rows += print_table(HEADER, ((*row, row[3] / row[1]) for row in results))
        print(f"\n({time.perf_counter() - start_time:.0f} s)")
print("\n### Lowest ratios")
print_table(HEADER, sorted(rows, key=lambda row: row[-1])[:8])
