"""Products keep their tiles in vector registers on each instruction set, whichever the host has."""

import re

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.compiler.cpu.target import NAMED_TARGETS, Target
from tenfold.compiler.llvm import engine
from tenfold.compiler.regions import compile_program
from tests.compiler.programs import traced

# The triple, a vector multiply-add, and a vector register's way to or from the stack.
TARGETS = {
    "avx512": ("x86_64-unknown-linux-gnu", r"vfmadd\d+ps.*%zmm", r"\(%rsp\).*mm\d|mm\d.*\(%rsp\)"),
    "avx2": ("x86_64-unknown-linux-gnu", r"vfmadd\d+ps.*%ymm", r"\(%rsp\).*mm\d|mm\d.*\(%rsp\)"),
    "neon": ("aarch64-unknown-linux-gnu", r"fmla\s+v\d+\.4s", r"\b[qds]\d+, \[sp"),
}


def convolution(x, w):
    return p.convolve(x, w, (1, 1), (1, 1), [(1, 1), (1, 1)])


PRODUCTS = {
    "matmul": (p.matmul, (96, 256), (256, 192), "tiled_product"),
    "convolution": (convolution, (1, 24, 24, 8), (3, 3, 8, 64), "tiled_product"),
    "winograd": (convolution, (1, 24, 24, 64), (3, 3, 64, 64), "winograd"),
    "streamed": (convolution, (1, 14, 14, 192), (3, 3, 192, 192), "winograd_streamed"),
}


class Assembling(CpuBackend):
    def build(self, regions):
        (source, entries), target = self.source(regions), self.target
        text = engine.generate(source, target.triple, target.cpu, target.features, True)
        return text, [note.template for note in entries[0].kernels]


def innermost_loops(assembly):
    """The blocks that jump back to their own start."""
    pieces = re.split(r"^(\.LBB\w+):", assembly, flags=re.MULTILINE)
    for label, block in zip(pieces[1::2], pieces[2::2], strict=True):
        if jump := re.search(rf"{re.escape(label)}\b", block):
            yield block[: jump.end()]


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize("name", TARGETS)
def test_inner_loop_is_vector_multiply_adds_without_spills(name, product):
    (triple, multiply_add, spill), (function, *shapes, template) = TARGETS[name], PRODUCTS[product]
    arrays = [np.zeros(shape, np.float32) for shape in shapes]
    program = traced(lambda x, w: [p.maximum(function(x, w), 0)], *arrays)
    backend = Assembling(Target(triple, *NAMED_TARGETS[name], threads=2), timed=True)
    assembly, templates = compile_program(program, 1, [], backend).code
    assert template in templates
    # Winograd's transforms also multiply and add, but unlike a sum they store as they go.
    stores = r"vmov[au]ps\s+%.mm\d+, (?!.*%rsp).*\(|\bst[rup]+\s+q.*\[x"
    sums = [
        loop
        for loop in innermost_loops(assembly)
        if re.search(multiply_add, loop) and not re.search(stores, loop)
    ]
    assert max(len(re.findall(multiply_add, loop)) for loop in sums) >= 12
    assert [line for loop in sums for line in re.findall(f".*(?:{spill}).*", loop)] == []
