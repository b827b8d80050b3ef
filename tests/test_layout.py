import ast
import subprocess
import sys

import pytest

import forecause_core as fc
from tests.browser import ROOT

LAYERS = [
    {"errors", "arrays", "progress", "free_memory", "threads", "memo", "children"},
    {"estimate", "newton", "gram"},
    {"data", "measures", "targets"},
    {"confounders"},
    {"fitting"},
    {"outcomes"},
    {"posterior"},
    {"assumptions"},
    {"sensitivity"},
    {"diagnostics"},
    {"methods"},
    {"simulation"},
    {"examples"},
    {"runs"},
    {"analysis"},
    {"wording"},
    {"charts"},
    {"exports"},
    {"commands"},
    {"cli", "__init__"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_the_core_imports_only_from_earlier_layers_and_never_from_the_app():
    core, faults = ROOT / "forecause_core", []
    for path in core.rglob("*.py"):
        own = path.relative_to(core).parts[0].removesuffix(".py")
        for top, *rest in imported(path):
            later = top == "forecause_core" and RANK[rest[0]] > RANK[own]
            if later or top == "pages" or (top == "streamlit" and own != "cli"):
                faults.append((path.name, top, *rest))
    assert faults == []


@pytest.mark.parametrize("name", fc.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(fc, name).__doc__


def test_the_clis_help_needs_no_heavy_import():
    code = "from forecause_core.cli import main; import sys\ntry: main(['--help'])\n"
    code += "finally: print({'pandas', 'numba', 'scipy', 'streamlit'} & set(sys.modules))"
    output = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert output.stdout.endswith("set()\n")
