"""Loops that the threads go through together, against the interpreter."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tenfold import prims as p
from tenfold.compiler.cpu.backend import CpuBackend
from tenfold.compiler.cpu.entry import EntryPoint
from tenfold.compiler.cpu.target import host_target
from tenfold.compiler.executable import Executable
from tenfold.compiler.regions import compile_program
from tenfold.prims.interpreter import Interpreter
from tests.compiler.programs import check_program, traced
from tests.compiler.test_groups import close


def gated(xs, gates, w):
    """Two products a step, the second of which needs the first."""

    def step(t, h, states):
        gate = p.logistic(p.matmul(h, gates))
        h = p.tanh(p.matmul(h * gate[:, ::2], w) + p.gather(xs, t)) * gate[:, 1::2] + h / 2
        return t + 1, h, p.scatter(states, h, t)

    start = [p.constant(0, np.int32), xs[0], p.zeros(xs.shape, xs.dtype)]
    return p.while_loop(lambda t, *_: t < xs.shape[0], step, start)[1:]


@pytest.fixture
def teams(monkeypatch):
    launched, launch = [], EntryPoint._launch_team
    monkeypatch.setattr(
        EntryPoint, "_launch_team", lambda *both: launched.append(both[1]) or launch(*both)
    )
    return launched


@pytest.mark.parametrize("threads", [2, 5])
def test_a_team_gives_the_same_bits_whoever_turns_up(threads, teams):
    rng = np.random.default_rng(0)
    shapes = (301, 1, 200), (200, 400), (200, 200)
    xs, *weights = ((rng.normal(size=shape) / 16).astype(np.float32) for shape in shapes)
    program, backend = (
        traced(gated, xs, *weights),
        CpuBackend(replace(host_target(), threads=threads)),
    )
    run = Executable(compile_program(program, 2, [], backend), backend).bind(weights, None)
    assert [len(team.shared) for team in teams] == [2]

    first = run(xs)
    for got, want in zip(first, Interpreter(program)(xs, *weights), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)
    # Callers that compete for the pool and the cores make members late, or absent.
    with ThreadPoolExecutor(3) as callers:
        for results in callers.map(run, [xs] * 60):
            np.testing.assert_array_equal(results[1], first[1])


CELLS = {
    "joined": lambda h, x, w, t: p.tanh(p.matmul(p.concatenate([h[:, :96], x[:, 96:]], 1), w)),
    "product-in-a-join": lambda h, x, w, t: p.concatenate([p.matmul(h, w[:, 8:]), x[:, :8]], 1),
    "product-is-the-state": lambda h, x, w, t: p.matmul(h, w),
    "normalized": lambda h, x, w, t: (y := p.matmul(h + x, w)) / p.total(abs(y), 1, keep=True),
    "counted": lambda h, x, w, t: p.matmul(h, w)[:, ::-1] + x * p.convert(t, np.float32),
    "looked-up": lambda h, x, w, t: p.gather(w, p.convert(p.matmul(h, w)[:, 0] > 0, np.int32)) + x,
}


@pytest.mark.parametrize("name", CELLS)
def test_cells_in_a_loop_within_a_loop(name, teams):
    def layers(xs, w):
        def step(t, h, states):
            h = CELLS[name](h, p.gather(xs, t), w, t)
            return t + 1, h, p.scatter(states, h, t)

        def layer(n, h, states):
            start = [p.constant(0, np.int32), h, states]
            return n + 1, *p.while_loop(lambda t, *_: t < 9, step, start)[1:]

        start = [p.constant(0, np.int32), xs[0], xs]
        return p.while_loop(lambda n, *_: n < 2, layer, start)[1:]

    rng, backend = np.random.default_rng(1), CpuBackend(replace(host_target(), threads=2))
    xs, w = ((rng.normal(size=shape) / 16).astype("f4") for shape in [(9, 1, 256), (256, 256)])
    check_program(backend, traced(layers, xs, w), [xs], [w], compare=close)
    # Where the product writes part of a buffer, members could not keep their own.
    assert len(teams) == (name != "product-in-a-join")
