"""Random programs, and the mistakes that they and others have found."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.compiler.cpu.target import host_target
from tenfold.compiler.regions import compile_program
from tenfold.prims.interpreter import Interpreter
from tests.compiler.programs import assert_equal, check_program, check_seed, traced

X = np.arange(60, dtype=np.float32).reshape(6, 10) % 7


def check(function, *inputs, weights=()):
    check_program(CpuBackend(), traced(function, *inputs, *weights), inputs, weights)


@pytest.mark.parametrize("seed", range(80))
def test_random_program(seed):
    check_seed(CpuBackend(), seed)


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
@pytest.mark.parametrize(("first", "threads", "target"), [(1000, 5, ""), (2000, 1, "sse")])
def test_random_programs_stay_inside_their_memory(first, threads, target):
    if target and not host_target().is_x86:
        pytest.skip("needs an x86 processor")
    done = subprocess.run(
        [sys.executable, "-m", "tests.compiler.guarded", str(first), str(first + 60)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "TENFOLD_NUM_THREADS": str(threads), "TENFOLD_CPU_TARGET": target},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_region_after_numpy_work_on_a_weight():
    def function(x, w):
        return [p.argsort(p.convert(x * 2, "f2") + p.convert(w, "f2")) + 1]

    check(function, X, weights=[X[::-1]])


@pytest.mark.parametrize("primitive", [p.divide, p.remainder, p.shift_left, p.shift_right])
def test_lane_numbers_as_second_operand(primitive):
    # Short enough for one vector, whose lanes are then a literal. Tracing would fold it.
    dtype = np.dtype(np.int64)
    lanes = p.Value(dtype, (4,), None, p.movement.counted, (), {"size": 4, "dtype": dtype})
    check(lambda x: [primitive(x, lanes)], np.arange(4) + 9)


@pytest.mark.parametrize("kind", ["matmul", "winograd"])
def test_one_thread_runs_a_kernel_of_several_tasks(kind):
    def function(x, w):
        if kind == "matmul":
            return [p.matmul(p.reshape(x, (-1, 288)), p.reshape(w, (288, 32)))]
        return [p.rint(p.convolve(x, w, (1, 1), (1, 1), [(1, 1)] * 2))]

    x, w = np.resize(X, (1, 24, 24, 32)), np.resize(X, (3, 3, 32, 32))
    target = replace(host_target(), threads=1, l2_bytes=16 << 10)
    check_program(CpuBackend(target), traced(function, x, w), [x], [w])


def test_products_of_different_constants_do_not_share_code():
    w = np.resize(X, (40, 32))
    check(lambda w: [p.matmul(p.full((20, 40), fill, "f4"), w) for fill in (2, 3)], w)


def test_counter_that_wraps_around():
    def function(x):
        def body(i, narrow, x):
            return i + 1, narrow + 1, p.select(narrow < 0, x * 2, x + 1)

        return p.while_loop(lambda i, *_: i < 6, body, [p.constant(0), p.constant(125, "i1"), x])

    check(function, X)


def test_constant_index_beyond_int64():
    check(lambda x: [p.gather(x, p.constant(2**64 - 1, "u8"))], X)


def test_carried_view_of_a_value_that_is_updated_in_place():
    def function(x):
        def body(i, x, before, total):
            x = p.scatter(x, p.constant(9, x.dtype), i)
            return i + 1, x, x[::-1], total + before

        return p.while_loop(lambda i, *_: i < 4, body, [p.constant(0), x, x, x])

    eager = function(p.constant(X))
    for got, want in zip(Interpreter(traced(function, X))(X), eager, strict=True):
        assert_equal(got, want.array)
    check(function, X)


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("step", [-1, 3])
def test_slice_of_a_convolution_one_pixel_high(size, step):
    def function(x, w):
        return [p.convolve(x + 1, w, (1, 1), (1, 1), [(0, 0)] * 2)[:, ::step, ::2]]

    check(function, X[:size, :6].reshape(1, 1, -1, 6), weights=[X.reshape(1, 1, 6, 10)])


@pytest.mark.parametrize("seed", range(4))
def test_filters_that_winograd_transforms_as_it_goes(seed):
    rng = np.random.default_rng(seed)
    taps, (depth, filters) = [3, 3, 3, 5][seed], rng.integers(33, 90, 2)
    shapes = (1 + seed % 2, *rng.integers(*(10, 13) if taps == 3 else (6, 7), 2), depth), (filters,)
    x, scale = (rng.integers(-2, 3, shape).astype("f4") for shape in shapes)
    w = rng.integers(-2, 3, (taps, taps, depth, filters)).astype("f4")
    x[0, 1, 1, 0] = np.inf if seed == 2 else 1

    def function(x, w, scale):
        return [p.rint(p.convolve(x, w, (1, 1), (1, 1), [(taps // 2,) * 2] * 2) * scale)]

    backend = CpuBackend(replace(host_target(), l2_bytes=16 << 10), timed=True)
    program = traced(function, x, w, scale)
    (entry,) = compile_program(program, 2, [], backend).code[1]
    assert "winograd_streamed" in [kernel.template for kernel in entry.kernels]
    check_program(backend, program, [x], [w, scale])


@pytest.mark.parametrize("place", [(0, 0), (5, 6), (11, 11)])
def test_infinity_spoils_only_its_own_windows_in_winograd(place):
    rng = np.random.default_rng(0)
    x, w = (rng.integers(1, 4, shape).astype("f4") for shape in [(1, 12, 12, 32), (3, 3, 32, 32)])
    x[0, *place, 3] = np.inf

    def function(x, w):
        return [p.minimum(p.rint(p.convolve(x, w, (1, 1), (1, 1), [(1, 1)] * 2)), 1e6)]

    check(function, x, weights=[w])
