"""Generated kernels against the interpreter. The simulator also has `ptxas` assemble each."""

import re

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cuda.backend import CudaBackend
from tenfold.compiler.llvm.arithmetic import DTYPES
from tenfold.compiler.regions import has_code
from tenfold.prims.elementwise import Elementwise
from tenfold.prims.ir import PRIMITIVES, parameter
from tests.compiler.programs import check_program, check_seed, traced
from tests.cuda.simulator import assemble_for_card

pytestmark = pytest.mark.cuda


def close(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if got.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
    else:
        scale = np.abs(want[np.isfinite(want)]).max(initial=0)
        tolerance = 1e-5 if got.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)


def check(card, function, *shapes, weights=0, dtype=np.float32):
    rng = np.random.default_rng(0)
    arrays = [x if isinstance(x, np.ndarray) else rng.normal(size=x).astype(dtype) for x in shapes]
    split = len(arrays) - weights
    program = traced(lambda *values: [function(*values)], *arrays)
    check_program(CudaBackend(card), program, arrays[:split], arrays[split:], compare=close)


@pytest.mark.parametrize("dtype", sorted(DTYPES, key=str), ids=str)
def test_every_elementwise_primitive(gpu, dtype):
    x, y = (np.random.default_rng(seed).uniform(1, 9, 37).astype(dtype) for seed in (0, 1))
    unary = "negate absolute floor ceil rint sqrt exp expm1 log log1p tanh logistic sin cos"
    unary += " erf erfc bit_not"

    def apply_all(x, y):
        results = [p.convert(x, other) for other in sorted(DTYPES, key=str)]
        for primitive in PRIMITIVES.values():
            if isinstance(primitive, Elementwise) and dtype.kind in primitive.kinds:
                operands = [x] if primitive.name in unary.split() else [x, y]
                results.append(primitive(*[p.equal(x, y)] * primitive.conditions, *operands))
        return [value for value in results if value.primitive and has_code(value)]

    check_program(CudaBackend(gpu), traced(apply_all, x, y), [x, y], compare=close)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_on_the_simulator(simulator, seed):
    check_seed(CudaBackend(simulator), seed)


@pytest.mark.parametrize("first", range(0, 600, 20))
def test_random_programs_on_a_card(card, first):
    for seed in range(first, first + 20):
        check_seed(CudaBackend(card), seed)


@pytest.mark.parametrize(
    ("image", "window", "stride"),
    [
        ((1, 9, 11, 3), (7, 7, 3, 70), 2),
        ((1, 7, 7, 64), (3, 3, 64, 130), 1),  # few tiles, so the sum is split
        ((3, 20, 19, 20), (3, 3, 20, 64), 1),
        ((2, 130, 64, 8), (1, 1, 8, 128), 1),
        ((2, 12, 12, 16), (3, 3, 1, 16), 2),
    ],
)
def test_convolutions_with_an_epilogue(gpu, image, window, stride):
    def layer(x, w, bias):
        return p.maximum(
            p.convolve(x, w, [stride] * 2, [1, 1], [(n // 2, n // 2) for n in window[:2]]) + bias, 0
        )

    check(gpu, layer, image, window, window[-1:], weights=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("flips", [(False, False), (False, True), (True, False), (True, True)])
def test_products_on_cublas(gpu, flips, dtype):
    a, b = (3, 150, 70), (3, 70, 190)
    shapes = [(s[0], s[2], s[1]) if flip else s for s, flip in zip((a, b), flips, strict=True)]
    check(gpu, lambda a, b: p.matmul(a, b, *flips), *shapes, dtype=dtype)


@pytest.mark.parametrize(
    ("shape", "axes"), [((70001,), 0), ((3, 20000), 1), ((20000, 3), 0), ((33, 65, 7), (0, 2))]
)
@pytest.mark.parametrize("combine", [p.add, p.maximum], ids=str)
def test_long_reductions(gpu, shape, axes, combine):
    check(gpu, lambda x: p.reduce(combine, abs(x), axes), shape)


def test_many_updates_are_added_atomically(gpu):
    indices = np.random.default_rng(0).integers(-3, 20, 500)
    check(
        gpu,
        lambda x, updates, i: p.scatter(x, updates, i, combine=p.add),
        (17, 5),
        (500, 5),
        indices,
    )


def softmax(x):
    weights = p.exp(x - p.reduce(p.maximum, x, -1, keep=True))
    return weights / p.total(weights, -1, keep=True)


def recurrent(xs, h, w):
    def step(t, h, states):
        h = p.tanh(p.matmul(p.concatenate([p.gather(xs, t), h], 1), w))
        return t + 1, h, p.scatter(states, h, t)

    start = [p.constant(0, np.int32), h, p.zeros((xs.shape[0], *h.shape), h.dtype)]
    return p.while_loop(lambda t, *_: t < xs.shape[0], step, start)[2]


@pytest.mark.parametrize("rows", [1, 5, 300])
def test_a_softmax_is_one_launch(simulator, rows):
    check(simulator, softmax, (rows, 100))
    assert simulator.launches == 2  # one for each of two calls


@pytest.mark.parametrize("batch", [1, 6])
def test_a_recurrent_loop_runs_inside_one_kernel(gpu, batch):
    w = np.random.default_rng(0).normal(size=(40, 32)).astype(np.float32) / 8
    check(gpu, recurrent, (50, batch, 8), (batch, 32), w, weights=1)
    assert getattr(gpu, "launches", 0) <= 2 * 4


def test_a_region_is_replayed_as_a_graph(simulator):
    check(
        simulator,
        lambda x, w: softmax(p.matmul(softmax(p.matmul(x, w)), w)),
        (200, 300),
        (300, 300),
        weights=1,
    )
    assert simulator.replays == 1


def test_the_implicit_product_keeps_its_tile_in_registers():
    from tenfold.compiler.regions import compile_program
    from tenfold.prims.program import Program

    class Texts:
        assemble = staticmethod(str)

    x, w = parameter(np.float32, (64, 28, 28, 128)), parameter(np.float32, (3, 3, 128, 128))
    program = Program([x, w], [p.maximum(p.convolve(x, w, [1, 1], [1, 1], [(1, 1)] * 2), 0)])
    report = assemble_for_card(compile_program(program, 1, [], CudaBackend(Texts())).code[0])
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}
