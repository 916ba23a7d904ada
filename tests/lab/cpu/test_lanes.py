import ast
import os
import subprocess
import sys
from pathlib import Path

import prespec.lab

LAB = Path(prespec.lab.__file__).parent
HELPER = """
from prespec.lab.cpu.lanes import inlined

@inlined
def scaled(x):
    return {factor} * x
"""
KERNEL = """
from helper import scaled
from prespec.lab.cpu.lanes import kernel

@kernel
def run(x):
    return scaled(x)

print(run(7), sum(run.stats.cache_hits.values()))
"""


def test_a_kernel_is_cached_until_code_that_it_inlines_is_edited(tmp_path):
    def result_and_cache_hits(factor):
        (tmp_path / "helper.py").write_text(HELPER.format(factor=factor))
        command = [sys.executable, "-B", "-c", "import work"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    (tmp_path / "work.py").write_text(KERNEL)
    found = [result_and_cache_hits(factor) for factor in (2, 2, 3)]
    assert found == [["14", "0"], ["14", "1"], ["21", "0"]]


def test_kernels_import_only_from_the_folders_that_their_cache_watches():
    compiled = [file for file in LAB.rglob("*.py") if "\n@kernel\n" in file.read_text("utf-8")]
    assert len(compiled) > 5
    for file in compiled:
        own = str(file.parent.relative_to(LAB.parents[1])).replace(os.sep, ".")
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("prespec"):
                assert node.module.rpartition(".")[0] in (own, "prespec.lab.cpu"), file
