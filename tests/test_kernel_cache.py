"""Compiled kernels are reused, unless the cache entry is stale or corrupt."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import figureground

KERNEL_IMPORT = "from figureground.runtime.compilation import kernel\n"
MODULES = {
    "__init__": "",
    "unrelated": "",
    "constants": "VALUE = 1",
    "derived": "from figureground import (\n    constants,\n)\nDERIVED = constants.VALUE",
    "inner": KERNEL_IMPORT
    + "from figureground.derived import DERIVED\n@kernel\ndef inner(): return DERIVED\n",
    "outer": KERNEL_IMPORT
    + "from figureground.inner import inner\n@kernel\ndef outer(): return inner()\n",
}
IS_COMPILER_LOADED = "'numba.np.arraymath' in sys.modules"  # importing it takes 0.1 s
SIMULATE_FULL_DISK = (
    "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
    "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
)


@pytest.fixture
def package(tmp_path):
    """A package in which one kernel calls another, which returns an imported constant."""
    source, copy = Path(figureground.__file__).parent, tmp_path / "figureground"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source / "runtime", copy / "runtime", ignore=ignore)
    for name, code in MODULES.items():
        (copy / f"{name}.py").write_text(code)
    return copy


def run_kernel(package, setup_code=""):
    """Call the outer kernel in a new process. Return its result and whether it was compiled."""
    code = (
        f"{setup_code}import sys; from figureground.outer import outer\n"
        f"print(outer(), {IS_COMPILER_LOADED})"
    )
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    process = subprocess.run(
        [sys.executable, "-Bc", code],
        cwd=package.parent,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    value, is_compiler_loaded = process.stdout.split()
    was_compiled = "compiling" in process.stderr
    assert is_compiler_loaded == str(was_compiled)
    return int(value), was_compiled


def test_only_changes_to_dependencies_invalidate_the_cache(package):
    assert run_kernel(package) == (1, True)
    (package / "unrelated.py").write_text("VALUE = 5")
    assert run_kernel(package) == (1, False)
    (package / "constants.py").write_text("VALUE = 2")
    assert run_kernel(package) == (2, True)
    (package / "inner.py").write_text(MODULES["inner"].replace("return", "return 1 +"))
    assert run_kernel(package) == (3, True)
    assert len(list(package.rglob("*.kernel"))) == 2


def test_full_disk_or_corrupt_entry_causes_recompilation(package):
    assert [run_kernel(package, SIMULATE_FULL_DISK), run_kernel(package)] == [(1, True), (1, True)]
    for entry in package.rglob("*.kernel"):
        content = bytearray(entry.read_bytes())
        content[len(content) // 10] ^= 255
        entry.write_bytes(content)
    assert [run_kernel(package), run_kernel(package)] == [(1, True), (1, False)]
