"""Each named pass changes the code of an example, and not its result."""

from dataclasses import replace

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.compiler.cpu.target import host_target
from tenfold.compiler.regions import PASSES
from tenfold.prims.contraction import contracted
from tenfold.prims.movement import transposed
from tenfold.prims.program import programs_of
from tenfold.prims.reduction import reduced
from tests.compiler.programs import check_program, traced


class Recording(CpuBackend):
    """Keeps the nodes that are left to compile."""

    def __init__(self):
        super().__init__(replace(host_target(), threads=2))

    def build(self, regions):
        self.nodes = [node for body in regions for node in body.program.all_nodes()]
        return super().build(regions)


def optimized(function, *shapes):
    """The nodes, having checked the result. The first shape is an input's, the others weights'."""
    rng, backend = np.random.default_rng(0), Recording()
    arrays = [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    check_program(backend, traced(function, *arrays), arrays[:1], arrays[1:])
    return [node for node in backend.nodes if node.primitive is not None]


def count(nodes, primitive):
    return sum(node.primitive is primitive for node in nodes)


def in_loops(nodes):
    return [inner for node in nodes for each in programs_of(node) for inner in each.nodes]


def products(nodes):
    return [node for node in nodes if node.primitive.kind is contracted.kind]


def checked_loop(x):
    def body(i, x):
        return i + 1, p.select(i >= 0, x + 1, -x)

    return p.while_loop(lambda i, _: i < 5, body, [p.constant(0), x])


def recurrence(x, w):
    def body(i, state):
        return i + 1, state + p.matmul(p.gather(x, i), w)

    return p.while_loop(lambda i, _: i < 5, body, [p.constant(0), p.zeros((4, 32), "f4")])


def summed_products(x):
    def body(i, state, total):
        row = p.gather(x, 4 - i)
        return i + 1, state + row, total + p.matmul(row, state, transpose_a=True)

    return p.while_loop(lambda i, *_: i < 5, body, [p.constant(0), x[0], p.zeros((32, 32), "f4")])


def convolution(x, w):
    return p.rint(p.convolve(x, w, (1, 1), (1, 1), [(1, 1), (1, 1)]))


# The function, its shapes, and how to tell from the nodes that the pass has been at work.
EXAMPLES = {
    "simplify": (
        lambda x: [p.transpose(p.transpose(x, (1, 0)), (1, 0)) + 1],
        [(3, 4)],
        lambda nodes: not count(nodes, transposed),
    ),
    "loop-bounds": (checked_loop, [(3, 4)], lambda nodes: not count(nodes, p.select)),
    "hoist-products": (
        recurrence,
        [(5, 4, 8), (8, 32)],
        lambda nodes: not products(in_loops(nodes)),
    ),
    "sink-products": (summed_products, [(5, 4, 32)], lambda nodes: not products(in_loops(nodes))),
    "strides-upstream": (
        lambda x, w: [convolution(x, w)[:, ::2, ::2]],
        [(1, 8, 8, 3), (3, 3, 3, 32)],
        lambda nodes: products(nodes)[0].size == 4 * 4 * 32,
    ),
    "fold-scales": (
        lambda x, w, b, s: [(p.convolve(x, w, (1, 1), (1, 1), [(0, 0), (0, 0)]) + b) * s],
        [(1, 8, 8, 3), (3, 3, 3, 32), (32,), (32,)],
        lambda nodes: not count(nodes, p.multiply),
    ),
    "absorb-sums": (
        lambda x: [p.total(p.matmul(x, x, transpose_a=True), 0)],
        [(5, 4, 32)],
        lambda nodes: not count(nodes, reduced),
    ),
    "winograd": (
        lambda x, w: [convolution(x, w)],
        [(1, 16, 16, 32), (3, 3, 32, 32)],
        lambda nodes: products(nodes)[0].primitive.name == "winograd",
    ),
    "split-reductions": (
        lambda x: [p.total(x)],
        [(70_001,)],
        lambda nodes: count(nodes, reduced) > 1,
    ),
}
REQUIRED = {
    "empty": (lambda x: [p.total(x[:0], 0) + x], [(3, 4)], lambda nodes: not count(nodes, reduced)),
    "expand-convolutions": (
        lambda x, w: [convolution(x, w)],
        [(1, 8, 8, 3), (3, 3, 3, 32)],
        lambda nodes: count(nodes, p.windows),
    ),
    "pack": (
        lambda x, w: [p.matmul(x, w)],
        [(9, 8), (8, 32)],
        lambda nodes: products(nodes)[0].primitive.name == "tiled_product",
    ),
}


def test_a_long_sum_is_cut_into_stretches():
    nodes = optimized(lambda x, w: [p.matmul(x, w)], (2, 5, 60_000), (2, 60_000, 19))
    assert products(nodes)[0].inputs[0].shape[2] < 60_000


def test_every_pass_has_an_example():
    passes = {each.name: each.required for each in [*PASSES, *CpuBackend().passes]}
    assert passes == {name: name in REQUIRED for name in [*EXAMPLES, *REQUIRED]}


@pytest.mark.parametrize("disabled", [False, True], ids=["on", "off"])
@pytest.mark.parametrize("name", [*EXAMPLES, *REQUIRED])
def test_pass_fires_unless_switched_off(name, disabled, monkeypatch):
    monkeypatch.setenv("TENFOLD_DISABLE_PASSES", name if disabled else "")
    function, shapes, fired = {**EXAMPLES, **REQUIRED}[name]
    assert bool(fired(optimized(function, *shapes))) == (name in REQUIRED or not disabled)
