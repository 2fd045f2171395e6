"""Packages import in one direction, counting function-level and type-only imports too."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import figureground

#: Each package may import only those before it.
PACKAGE_ORDER = (
    "runtime", "spectral", "clustering", "imaging", "models", "segmentation", "editing", "pipeline",
    "plot", "io", "api", "papers", "report", "batch", "apps", "__main__", "figureground",
)  # fmt: skip


def build_import_graph(package):
    """Map each module under the directory ``package`` to the package modules that it imports."""
    sources = {}
    for path in package.rglob("*.py"):
        name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = path

    def iterate_imports(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                yield from (name if name in sources else node.module for name in names)

    return {name: set(iterate_imports(path)) & sources.keys() for name, path in sources.items()}


@pytest.fixture(scope="module")
def import_graph():
    return build_import_graph(Path(figureground.__file__).parent)


def test_no_package_imports_a_later_one(import_graph):
    rank = {module: PACKAGE_ORDER.index(module.split(".")[:2][-1]) for module in import_graph}
    assert set(rank.values()) == set(range(len(PACKAGE_ORDER)))
    violations = [
        (importer, imported)
        for importer, imports in import_graph.items()
        for imported in imports
        if rank[imported] > rank[importer]
    ]
    assert violations == []


def test_modules_have_no_import_cycle(import_graph):
    TopologicalSorter(import_graph).prepare()
    assert "figureground.runtime.cores" in import_graph["figureground.runtime.threads"]


def test_cycle_through_deferred_imports_is_detected(tmp_path):
    (package := tmp_path / "cyclic").mkdir()
    (package / "__init__.py").write_text("if TYPE_CHECKING:\n    from cyclic import a")
    (package / "a.py").write_text("def import_b():\n    import cyclic.b")
    (package / "b.py").write_text("from cyclic import __version__")
    with pytest.raises(CycleError):
        TopologicalSorter(build_import_graph(package)).prepare()


def test_exports_are_lazy_and_all_resolve():
    code = (
        "import sys, figureground as fg, figureground.plot\n"
        "assert not {'numpy', 'numba', 'scipy', 'matplotlib'} & sys.modules.keys()\n"
        "assert fg.criteria.ncut and fg.edgels.incidence\n"
        "from figureground import *\n"
        "from figureground.plot import *\n"
        "assert callable(segment) and callable(phase_plane)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
