"""CPU and memory limits that a container or job scheduler sets through Linux cgroups.

A limit on any ancestor cgroup applies, but joblib and Dask each read only one level.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def read_cpu_quota(root: Path = Path("/")) -> float:
    """Return the CPU quota in cores, or infinity if there is none."""
    quotas = [math.inf]
    for cgroup in _iterate_cgroups("cpu", root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # "max" means unlimited
                quota, period = (value for name in names for value in _read_integers(cgroup / name))
                quotas.append(quota / period if quota > 0 else math.inf)
    return min(quotas)


@cache
def read_memory_limit(root: Path = Path("/")) -> float:
    """Return the memory limit in bytes, or infinity if there is none."""
    limits = [math.inf]
    for cgroup in _iterate_cgroups("memory", root):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.extend(_read_integers(cgroup / name))
    return min(limits)


def _iterate_cgroups(controller: str, root: Path) -> Iterator[Path]:
    """Yield the directories of this process's cgroups for ``controller``, and their ancestors."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)  # cgroup v2 lists no controllers
            if not controllers or controller in controllers.split(","):
                mount = root / "sys/fs/cgroup" / (controllers and controller)
                leaf = Path(path.lstrip("/"))
                yield from (mount / cgroup for cgroup in (leaf, *leaf.parents))


def _read_integers(path: Path) -> list[int]:
    return [int(token) for token in path.read_text().split()]
