"""The package's shape: imports run one way, start-up is light, and compiling explains itself."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import finedeme

ROOT = Path(finedeme.__file__).parent
LAYERS = [
    "data",
    "options",
    "storage",
    "execution",
    "io",
    "quality",
    "painting",
    "clustering",
    "evidence",
    "analysis",
    "admixture",
    "plotting",
    "reporting",
    "workflow",
    "compat",
    "api",
    "cli",
]


def python(code, **environment):
    words = [sys.executable, "-c", code]
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    for path in ROOT.rglob("*.py"):
        top = path.relative_to(ROOT).parts[0].removesuffix(".py")
        if top not in ("__init__", "__main__"):
            rank = (
                LAYERS.index(top)
                if top in LAYERS
                else LAYERS.index("io")
                if top == "simulation"
                else 0
            )
            used = {parts[1] for parts in imports(path) if parts[0] == "finedeme" and parts[1:]}
            assert not used & set(LAYERS[rank + 1 :]), path


def test_help_loads_nothing_heavy():
    code = "import sys, finedeme.cli as c; c.main(['run', '-h'], standalone_mode=False)"
    loaded = python(f"{code}; print(*sys.modules)").stdout.splitlines()[-1].split()
    assert not {"numpy", "numba", "scipy", "matplotlib", "bokeh"} & set(loaded)


@pytest.mark.parametrize("name", finedeme.__all__)
def test_every_public_name_loads(name):
    assert getattr(finedeme, name).__name__ == name


COMPILE = """
import numpy
from finedeme.execution.session import session
from finedeme.options.running import Computing
with session(Computing()):
    from finedeme.clustering.coincidence import coincidence
    print(coincidence(numpy.array([[0, 0], [0, 1]]))[0, 1])
"""


def test_compiling_is_announced_only_on_first_use(tmp_path):
    runs = [python(COMPILE, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [run.stderr.count("Compiling kernels") for run in runs] == [1, 0]


def test_no_cache_folder_is_needed():
    # File modes do not bind root, so Numba's own test of each folder is made to fail.
    unwritable = """
from numba.core import caching
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""
    done = python(unwritable + COMPILE)
    assert (done.stdout, done.stderr.count("Compiling kernels")) == ("0.5\n", 1)


def test_a_change_to_a_callee_reaches_a_cached_kernel(tmp_path):
    package = shutil.copytree(ROOT, tmp_path / "finedeme", ignore=shutil.ignore_patterns("__py*"))
    head = "from finedeme.execution.jit import kernel\n"
    (package / "caller.py").write_text(f"{head}from .callee import f\n@kernel\ndef g(): return f()")
    for value in ("1", "22"):
        (package / "callee.py").write_text(f"{head}@kernel\ndef f(): return {value}")
        places = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        assert python("from finedeme.caller import g; print(g())", **places).stdout == f"{value}\n"
