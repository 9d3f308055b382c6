"""Functions whose shapes keep changing, against the same ops on NumPy."""

import gc
import threading

import numpy as np
import pytest

import tenfold as tf
from tenfold import prims as p
from tenfold.compiler import patches
from tenfold.core.editing.graph import EditableGraph
from tenfold.runtime import changing_shapes, eager
from tenfold.runtime.graph_session import GraphSession
from tenfold.runtime.routine import Routine
from tenfold.runtime.session import Session
from tests.compiler.guarded import Allocator


@pytest.fixture
def served(monkeypatch):
    """The shapes that generated code has given. It compiles at the first chance."""
    shapes, run = [], patches.Patches.run

    def recording(self, code, x, lows, shape):
        result = run(self, code, Allocator(at_end=len(shapes) % 2).copy(x), lows, shape)
        shapes.append(None if result is None else shape)
        return result

    monkeypatch.setenv("TENFOLD_COMPILE", "auto")
    monkeypatch.setattr(changing_shapes, "_PATIENCE", 0)
    monkeypatch.setattr(changing_shapes, "_FEW_PRODUCTS", 0)
    monkeypatch.setattr(changing_shapes, "_kernels", {})
    monkeypatch.setattr(patches.Patches, "run", recording)
    return shapes


def settle():
    for thread in threading.enumerate():
        if thread.name == "tenfold-compiler":
            thread.join()


def whole(rng, *shape):
    return rng.integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("window", "channels", "strides", "dilations"),
    [
        ((3, 3, 3, 8), 3, (1, 1), (1, 1)),
        ((3, 3, 16, 16), 16, (1, 1), (1, 1)),
        ((2, 5, 4, 7), 4, (2, 3), (1, 1)),
        ((3, 3, 1, 12), 12, (1, 1), (2, 1)),
        ((1, 1, 5, 9), 5, (1, 1), (1, 1)),
        ((1, 1, 5, 9), 5, (2, 1), (1, 1)),
        ((4, 6, 5), 6, (2,), (1,)),
        ((2, 3, 2, 2, 5), 2, (1, 1, 1), (1, 1, 1)),
    ],
)
def test_convolutions_of_many_sizes(served, window, channels, strides, dilations):
    rng = np.random.default_rng(0)
    w, (low, high) = whole(rng, *window), {1: (300, 400), 2: (30, 40), 3: (9, 12)}[len(strides)]
    for _ in range(14):
        x = whole(rng, 2, *rng.integers(low, high, len(strides)), channels)
        padding = [(rng.integers(n), rng.integers(n)) for n in window[:-2]]
        arguments = p.constant(x), p.constant(w), strides, dilations, padding
        with p.ir.substituting(changing_shapes.SUBSTITUTES):
            got = p.convolve(*arguments).array
        np.testing.assert_allclose(got, p.convolve(*arguments).array, atol=2e-3, strict=True)
        settle()
    assert len(set(served) - {None}) > 2


def network(w, dense):
    @tf.function(input_signature=[tf.TensorSpec([1, None, None, 16])])
    def run(x):
        return tf.tensordot(tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME")), dense, 1)

    return run


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_function_uses_them_and_sees_new_weights_and_infinities(served):
    rng = np.random.default_rng(1)
    w, dense = tf.Variable(whole(rng, 3, 3, 16, 16)), tf.Variable(whole(rng, 16, 4))
    function = network(w, dense)
    for size in range(20, 60):
        x = whole(rng, 1, 40, size, 16)
        x[0, 3, 3, 0] = np.inf if size == 55 else 0
        if size == 45:
            w.assign(-w)
        conv = p.convolve(p.constant(x), p.constant(w.numpy()), (1, 1), (1, 1), [(1, 1)] * 2)
        np.testing.assert_allclose(
            function(x), np.maximum(conv.array, 0) @ dense.numpy(), atol=0.02
        )
        settle()
    assert {shape and shape[-1] for shape in served} == {16, 4, None}
    del function, w, dense
    gc.collect()
    assert not any(kernel._bound for kernel in changing_shapes._kernels.values())


@pytest.mark.parametrize("caller", ["Session", "GraphSession", "foreign memory"])
@pytest.mark.parametrize("width", [8, 64])
def test_fed_weights_may_be_changed_in_place_between_runs(served, caller, width):
    rng, graph = np.random.default_rng(3), EditableGraph()
    with graph.as_default(), graph.changing():
        x, w = (tf.compat.v1.placeholder(tf.float32, shape) for shape in ([None, 16], [16, width]))
        y = tf.matmul(x, w)
    weights, python, strict = whole(rng, 16, width), Session(graph=graph), GraphSession(graph)
    lent = np.frombuffer(weights.data, np.float32).reshape(16, -1)  # as a TF_Tensor's is
    for rows in range(300, 330):
        batch = whole(rng, rows, 16)
        if caller == "Session":
            got = python.run(y, {x: batch, w: weights})
        elif caller == "GraphSession":
            (got,) = strict.run({x: batch, w: weights}, [y])
        else:
            (got,) = strict.route([x, w], [y])([batch, lent], (1, batch.shape, 1, lent.shape))
        np.testing.assert_array_equal(got, batch @ weights)
        weights += 1
        settle()
    assert changing_shapes._kernels


def test_determinism_gives_the_same_bits_from_the_first_call(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "auto")
    rng = np.random.default_rng(2)
    x, w = (rng.normal(size=s).astype(np.float32) for s in [(1, 24, 24, 16), (3, 3, 16, 16)])
    function = tf.function(lambda x: tf.nn.conv2d(x, w, 1, "SAME"))
    tf.config.experimental.enable_op_determinism()
    try:
        assert len({function(x).numpy().tobytes() for _ in range(300)}) == 1
    finally:
        Routine.is_deterministic = False
        eager.forget()
