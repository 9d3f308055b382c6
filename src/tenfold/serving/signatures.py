"""One signature of a loaded version: what it takes, where its calls run, and its warming."""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Collection, Generator, Hashable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from tenfold.base import dtypes, errors, tensor_protos
from tenfold.base.dtypes import DType
from tenfold.runtime.routine import IS_WARMING
from tenfold.serving.batching import Batcher, Batching
from tenfold.serving.functions import Arrays, Function

_QUICK = 0.002  # seconds: a call that takes less is not worth handing to another thread
_TRUST = 3  # one slow call may only have lost its core
_QUICK_TEXT = 1 << 16  # bytes of strings, whose shapes say nothing of their cost
_SETTLED = 8  # calls with the same shapes, after which those are compiled
_REMEMBERED = 64  # sets of shapes
_SAMPLES = 16
_SAMPLE_BYTES = 64 << 20

T = TypeVar("T")
# Work towards a result. It yields what it is about to wait for, so that a caller need not block.
Steps = Generator[Future[Any], None, T]


def waiting(work: Future[T]) -> Steps[T]:
    yield work
    return work.result()


class _Habit:
    """What is known of the calls with one set of shapes."""

    def __init__(self) -> None:
        self.calls = 0
        self.is_compiled = False
        self.trust = 0  # how many more slow calls will still be taken for quick ones


class Signature:
    def __init__(
        self, key: str, proto: Any, function: Function, workers: Executor, batching: Batching | None
    ) -> None:
        self.key, self.proto = key, proto
        self.dtypes: dict[str, DType] = {
            name: dtypes.from_enum(info.dtype).base_dtype
            for name, info in sorted(proto.inputs.items())
        }
        self.defaults = {name: tensor_protos.to_array(x) for name, x in proto.defaults.items()}
        self.samples: dict[Hashable, Arrays] = {}  # inputs with which to warm the next version
        self.is_warming = False  # whether to compile for every call's shapes at once
        self.function, self._workers = function, workers
        self._texts = [name for name, dtype in self.dtypes.items() if dtype is dtypes.string]
        self._habits: dict[Hashable, _Habit] = {}
        self._lock = threading.Lock()
        tensors = [*proto.inputs.values(), *proto.outputs.values()]
        has_rows = bool(proto.inputs) and all(map(_has_any_rows, tensors))
        self._batcher = None
        # Padding and second tries would repeat what a call changes.
        if batching and has_rows and function.is_repeatable:
            self._batcher = Batcher(self.run, workers, batching)

    def check_names(self, names: Collection[str]) -> None:
        extra = sorted(name for name in names if name not in self.dtypes)
        missing = [name for name in self.dtypes if name not in names and name not in self.defaults]
        if extra or missing:
            problem = f"has no input {extra[0]!r:.200}" if extra else f"needs {missing} too"
            raise errors.InvalidArgumentError.of(
                f"the signature {self.key!r} {problem}. Its inputs are {list(self.dtypes)}"
            )

    def start(self, inputs: Arrays) -> Arrays | Future[Arrays]:
        """The outputs of a call that is known to be quick, or else a promise of them."""
        if len(self.dtypes) > 1 or not inputs:
            inputs = {x: inputs[x] if x in inputs else self.defaults[x] for x in self.dtypes}
        if self._batcher is not None:
            return self._batcher.submit(inputs)
        habit = self._habits.get(_shapes(inputs))
        if habit and habit.trust and not (self._texts and self._text_size(inputs) > _QUICK_TEXT):
            return self.run(inputs)
        return self._workers.submit(self.run, inputs)

    def __call__(self, inputs: Arrays) -> Steps[Arrays]:
        outputs = self.start(inputs)
        return (yield from waiting(outputs)) if isinstance(outputs, Future) else outputs

    def run(self, inputs: Arrays) -> Arrays:
        shapes = _shapes(inputs)
        habit = self._habits.get(shapes) or self._new_habit(shapes)
        habit.calls += 1
        if not habit.is_compiled and (habit.calls >= _SETTLED or self.is_warming):
            return self._compile(inputs, habit)
        began = time.perf_counter()
        outputs = self.function(inputs, shapes)
        if habit.is_compiled and self.function.is_bounded:
            is_quick = time.perf_counter() - began < _QUICK
            habit.trust = _TRUST if is_quick else max(habit.trust - 1, 0)
        return outputs

    def _new_habit(self, shapes: Hashable) -> _Habit:
        with self._lock:
            if len(self._habits) >= _REMEMBERED:
                rarest = min(self._habits, key=lambda each: self._habits[each].calls)
                del self._habits[rarest]
                self.samples.pop(rarest, None)
            return self._habits.setdefault(shapes, _Habit())

    def _compile(self, inputs: Arrays, habit: _Habit) -> Arrays:
        context, shapes = contextvars.copy_context(), _shapes(inputs)
        context.run(IS_WARMING.set, True)
        outputs = context.run(self.function, inputs, shapes)
        habit.is_compiled, habit.calls = True, _SETTLED
        with self._lock:
            kept = [*self.samples.values(), inputs]
            size = sum(self._text_size(x) + sum(a.nbytes for a in x.values()) for x in kept)
            if len(kept) <= _SAMPLES and size <= _SAMPLE_BYTES:
                self.samples[shapes] = inputs
        return outputs

    def _text_size(self, inputs: Arrays) -> int:
        return sum(sum(map(len, inputs[name].flat)) for name in self._texts)

    def warm(self, samples: list[Arrays]) -> None:
        """Runs those of the samples that still fit, unless that would change state.

        The model may refuse their values. Any other failure means that it is broken.
        """
        wanted = {name: dtype.numpy for name, dtype in self.dtypes.items()}
        for inputs in samples if self.function.is_repeatable else ():
            if {name: array.dtype for name, array in inputs.items()} == wanted:
                with suppress(errors.InvalidArgumentError, errors.OutOfRangeError):
                    self.run(inputs)

    def guess_samples(self) -> list[Arrays]:
        """Zeros, if the signature says enough of their shapes and they cannot make it loop."""
        inputs = {}
        for name, dtype in self.dtypes.items():
            shape = self.proto.inputs[name].tensor_shape
            sizes = [dim.size for dim in shape.dim]
            if shape.unknown_rank or -1 in sizes[1:] or dtype is dtypes.string:
                return []
            inputs[name] = np.zeros([abs(size) for size in sizes], dtype.numpy)
        return [inputs] if self.function.is_bounded else []


def _shapes(inputs: Arrays) -> Hashable:
    return tuple([array.shape for array in inputs.values()])


def _has_any_rows(info: Any) -> bool:
    shape = info.tensor_shape
    return shape.unknown_rank or (len(shape.dim) > 0 and shape.dim[0].size < 0)
