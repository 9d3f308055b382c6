"""`tf.test.TestCase`, and checking gradients numerically."""

from __future__ import annotations

import operator
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from absl.testing import absltest

import tenfold as tf
from tenfold.core.graph import get_default_graph, reset_default_graph
from tenfold.runtime.session import Session, get_default_session
from tenfold.runtime.session_values import joined, parts

_SEED = 87654321  # TensorFlow's, so that tests see the same random numbers


def main(argv: Any = None) -> None:
    """Runs the tests of the main module."""
    absltest.main(argv=argv or sys.argv)


def _eager_value(x: Any) -> Any:
    if callable(x):
        return tf.nest.map_structure(_eager_value, x())
    return x.numpy() if isinstance(x, tf.Variable) else joined(x, iter(parts(x, x)))


def _is_ragged(x: Any) -> bool:
    return hasattr(x, "row_splits")


def _bound(compare: Callable[[Any, Any], Any], words: str) -> Any:
    def check(self: TestCase, a: Any, comparison_target: Any) -> None:
        values, target = self._array(a), self._array(comparison_target)
        self.assertTrue(np.all(compare(values, target)), f"{values} is not all {words} {target}")

    check.__doc__ = f"Every element must be {words} the target."
    return check


class TestCase(absltest.TestCase):
    """Each test starts with a new default graph and fixed seeds. Assertions take tensors."""

    _cached_session: Any = None
    _temp_dir: str | None = None

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        reset_default_graph()
        tf.random.set_seed(_SEED)

    def get_temp_dir(self) -> str:
        """A folder of this test's own, which is removed after it."""
        if self._temp_dir is None:
            self._temp_dir = self.enter_context(tempfile.TemporaryDirectory())
        return self._temp_dir

    @contextmanager
    def session(self, graph: Any = None, config: Any = None, **devices: Any) -> Iterator[Any]:
        """A new default session. In eager execution, its `run` only evaluates."""
        if graph is None and tf.executing_eagerly():
            yield _EagerSession()
        else:
            with Session(graph=graph, config=config) as session:
                yield session

    @contextmanager
    def cached_session(
        self, graph: Any = None, config: Any = None, **devices: Any
    ) -> Iterator[Any]:
        """As `session`, but one that lasts for the whole test."""
        if graph is None and tf.executing_eagerly():
            yield _EagerSession()
            return
        if self._cached_session is None or self._cached_session.graph is not (
            graph or get_default_graph()
        ):
            self._cached_session = Session(graph=graph, config=config)
            self.addCleanup(self._cached_session.close)
        with self._cached_session.graph.as_default(), self._cached_session.as_default() as session:
            yield session

    def evaluate(self, tensors: Any) -> Any:
        """The NumPy values of a nest of tensors, eagerly or in a graph."""
        if tf.executing_eagerly():
            return _EagerSession().run(tensors)
        if (session := get_default_session()) is not None:
            return session.run(tensors)
        with self.cached_session() as session:
            return session.run(tensors)

    def _value(self, x: Any) -> Any:
        return self.evaluate(x) if tf.is_tensor(x) else x

    def _array(self, x: Any) -> np.ndarray:
        return np.asarray(tf.nest.map_structure(self._value, x))

    def _compare(self, check: Callable[..., None], a: Any, b: Any, where: str) -> None:
        """Applies `check` to the arrays at the same places in two structures."""
        a, b = (self._value(x._asdict() if hasattr(x, "_asdict") else x) for x in (a, b))
        a, b = (x.to_list() if _is_ragged(x) else x for x in (a, b))
        if isinstance(a, Mapping) != isinstance(b, Mapping):
            raise ValueError(f"Can't compare a dict to a non-dict{where}")
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, f"The keys differ{where}")
            for key in a:
                self._compare(check, a[key], b[key], f"{where}[{key!r}]")
        elif (arrays := self._regular(a, b)) is None:
            self.assertEqual(len(a), len(b), f"The lengths differ{where}")
            for place, pair in enumerate(zip(a, b, strict=True)):
                self._compare(check, *pair, f"{where}[{place}]")
        else:
            self.assertEqual(arrays[0].shape, arrays[1].shape, f"Shape mismatch{where}")
            check(*arrays, err_msg=where)

    def _regular(self, *values: Any) -> list[np.ndarray] | None:
        """The values as arrays, unless their items differ in shape or are structures."""
        try:
            arrays = list(map(self._array, values))
        except ValueError:
            return None
        items = [item for array in arrays if array.dtype == object for item in array.flat]
        return None if any(tf.nest.is_nested(x) or _is_ragged(x) for x in items) else arrays

    def assertAllClose(
        self, a: Any, b: Any, rtol: Any = 1e-6, atol: Any = 1e-6, msg: Any = None
    ) -> None:
        """Two structures of arrays must have the same shapes, and values within the tolerances."""

        def check(x: np.ndarray, y: np.ndarray, err_msg: str) -> None:
            x, y = (v.astype(np.float32) if v.dtype.kind == "V" else v for v in (x, y))
            # NumPy's own assertion takes only one number for each tolerance.
            if not np.allclose(x, y, self._value(rtol), self._value(atol), equal_nan=True):
                self.fail(f"Not equal to tolerance rtol={rtol}, atol={atol}{err_msg}\n{x}\n{y}")

        self._compare(check, a, b, f" {msg or ''}")

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: Any = None,
    ) -> None:
        """`assertAllClose`, with wider tolerances for narrower floats."""
        a, b = self._array(a), self._array(b)
        wider = dict.fromkeys(("float32", "complex64"), (float_rtol, float_atol))
        wider |= {"float16": (half_rtol, half_atol), "bfloat16": (bfloat16_rtol, bfloat16_atol)}
        pairs = [wider.get(x.dtype.name, (0, 0)) for x in (a, b)]
        rtol, atol = np.max([(rtol, atol), *pairs], 0)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        """Two arrays must have one shape and equal values. NaN equals NaN, and text its bytes."""

        def check(*arrays: np.ndarray, err_msg: str) -> None:
            encode = np.frompyfunc(lambda x: x.encode() if isinstance(x, str) else x, 1, 1)
            x, y = (encode(v) if v.dtype.kind in "OSU" else v for v in arrays)
            np.testing.assert_array_equal(x, y, err_msg)

        self._compare(check, a, b, f" {msg or ''}")

    def assertNotAllClose(
        self, a: Any, b: Any, rtol: Any = 1e-6, atol: Any = 1e-6, msg: Any = None
    ) -> None:
        with self.assertRaises(
            AssertionError, msg=f"The two are close at all elements. {msg or ''}"
        ):
            self.assertAllClose(a, b, rtol, atol)

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        with self.assertRaises(
            AssertionError, msg=f"The two are equal at all elements. {msg or ''}"
        ):
            self.assertAllEqual(a, b)

    def assertNear(self, f1: Any, f2: Any, err: Any, msg: Any = None) -> None:
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, f"{f1} != {f2} +/- {err} {msg or ''}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: Any, msg: Any = None) -> None:
        self.assertEqual(len(farray1), len(farray2), msg)
        for first, second in zip(farray1, farray2, strict=True):
            self.assertNear(float(first), float(second), err, msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: Any, msg: Any = None) -> None:
        self.assertLess(np.linalg.norm(self._array(ndarray1) - self._array(ndarray2)), err, msg)

    assertAllGreater = _bound(operator.gt, "above")
    assertAllGreaterEqual = _bound(operator.ge, "at least")
    assertAllLess = _bound(operator.lt, "below")
    assertAllLessEqual = _bound(operator.le, "at most")
    assertAllInSet = _bound(lambda x, choices: np.isin(x, list(choices.tolist())), "in")

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        target = self._array(target)
        (self.assertAllGreater if open_lower_bound else self.assertAllGreaterEqual)(
            target, lower_bound
        )
        (self.assertAllLess if open_upper_bound else self.assertAllLessEqual)(target, upper_bound)

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: Any = None) -> None:
        if not all(isinstance(x, np.ndarray | np.generic | tf.Tensor) for x in (input_a, input_b)):
            raise TypeError("assertShapeEqual takes arrays and tensors")
        self.assertEqual(list(input_a.shape), list(input_b.shape), msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        expected = getattr(expected_dtype, "as_numpy_dtype", expected_dtype)
        self.assertEqual(self._array(target).dtype, expected)

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Any, message: Any, msg: Any = None
    ) -> None:
        """The expected message may be given as text."""
        from google.protobuf import text_format

        if isinstance(expected := expected_message_maybe_ascii, str | bytes):
            expected = text_format.Merge(expected, type(message)())
        self.assertEqual(expected, message, msg)

    @contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: Any
    ) -> Iterator[None]:
        """The block must raise an error that satisfies a function, or has a pattern in its text."""
        with self.assertRaises(exception_type) as caught:
            yield
        wanted, error = expected_err_re_or_predicate, caught.exception
        self.assertTrue(wanted(error) if callable(wanted) else re.search(wanted, str(error)), error)

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(tf.errors.OpError, expected_err_re_or_predicate)

    def test_session(self, *args: Any, **kwargs: Any) -> Any:
        """An old name of `cached_session`, which runners take for a test."""
        if self.id().endswith(".test_session"):
            self.skipTest("not a test")
        return self.cached_session(*args, **kwargs)


class _EagerSession:
    def run(self, fetches: Any, feed_dict: Any = None) -> Any:
        if feed_dict:
            raise RuntimeError("feed_dict is not supported when eager execution is enabled")
        return tf.nest.map_structure(_eager_value, fetches)


def _reals(x: Any) -> np.ndarray:
    """A flat copy, in which a complex number takes two places."""
    array = np.array(x).ravel()
    return array.view(array.real.dtype)


def jacobians(
    forward: Callable[[Any], Any], backward: Callable[[Any], Any], x: np.ndarray, delta: float
) -> tuple[np.ndarray, np.ndarray]:
    """The Jacobian of `forward` at `x`: from its gradient `backward`, and by finite differences."""

    def like(reals: np.ndarray, model: np.ndarray) -> np.ndarray:
        return reals.view(model.dtype).reshape(model.shape)

    def moved(step: np.ndarray) -> np.ndarray:
        return _reals(forward(like(start + step, x)))

    start, flat = _reals(x), _reals(y := np.array(forward(x)))
    seeds = np.eye(len(flat), dtype=flat.dtype)
    exact = np.array([_reals(backward(like(seed, y))) for seed in seeds], start.dtype)
    steps = (np.eye(len(start)) * delta).astype(start.dtype)
    columns = np.array([(moved(s) - moved(-s)) / (2 * delta) for s in steps], start.dtype)
    return exact.reshape(len(flat), len(start)), columns.reshape(len(start), len(flat)).T


def compute_gradient(f: Callable[..., Any], x: Any, delta: float | None = None) -> Any:
    """The Jacobian of `f(*x)` for each argument: by the tape, and by finite differences."""
    if not isinstance(x, list | tuple):
        raise ValueError(f"`x` must be a list or tuple of the arguments of `f`, not {x!r:.80}")
    xs, delta = list(map(tf.convert_to_tensor, x)), 2.0**-10 if delta is None else delta
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(xs)
        y = tf.convert_to_tensor(f(*xs))

    def both(place: int) -> tuple[np.ndarray, np.ndarray]:
        def forward(at: np.ndarray) -> Any:
            return tf.convert_to_tensor(f(*xs[:place], tf.constant(at), *xs[place + 1 :]))

        def backward(seed: np.ndarray) -> Any:
            slope = tape.gradient(y, xs[place], tf.constant(seed), tf.UnconnectedGradients.ZERO)
            return tf.convert_to_tensor(slope)

        return jacobians(forward, backward, np.array(xs[place]), delta)

    return tuple(zip(*map(both, range(len(xs))), strict=True))
