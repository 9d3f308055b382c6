"""Calls a model on a batch of rows."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.cli.arrays import Arrays
from tenfold.cli.batch.rows import Input, Rows
from tenfold.core.tensor import Tensor
from tenfold.frontend.composite import SPARSE_PARTS, RaggedTensor, SparseTensor
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.frontend.specs import TensorSpec, describe
from tenfold.ops._pipeline.functions import Touch
from tenfold.runtime.inlining import operations_of
from tenfold.runtime.rows import touch_of

_BATCH_BYTES = 4 << 20
_MOST_ROWS = 256
_MOST_FILES = 32  # which are larger once the model has decoded them


class NoRows(ValueError):
    """The model's results are not one for each row, and each that row's alone."""


class Signature:
    """A signature, with the outputs that were asked for."""

    def __init__(self, function: ConcreteFunction, only: Sequence[str] | None) -> None:
        self._function, self.outputs = function, function.structured_outputs
        self.specs = function.structured_input_signature[1]
        self._only = only or list(self.outputs)
        if unknown := [name for name in self._only if name not in self.outputs]:
            raise ValueError(f"--only names {unknown}, but the outputs are {list(self.outputs)}")

    def __call__(self, inputs: Arrays) -> dict[str, Any]:
        results = self._function(**inputs)
        return {x: y for x, y in results.items() if x in self._only and y is not None}

    @cached_property
    def operations(self) -> Sequence[Any]:
        return operations_of([self._function.function])

    @cached_property
    def is_repeatable(self) -> bool:
        return Touch.WRITES not in map(touch_of, self.operations)

    def inputs(self) -> list[Input]:
        if not self.specs:
            raise ValueError("it takes no input")
        inputs = []
        for name, spec in self.specs.items():
            if type(spec) is not TensorSpec:
                raise NoRows(f"rows cannot make up the input {name!r}, {describe(spec)}")
            shape = None if spec.shape.rank is None else tuple(spec.shape.as_list())
            inputs.append(Input(name, spec.dtype, shape, has_batch_axis=shape != ()))
        return inputs


class Caller:
    def __init__(self, signature: Signature, inputs: Sequence[Input], asked: int | None) -> None:
        self._signature, self._inputs = signature, inputs
        sizes = {x.declared[0] if x.has_batch_axis else 1 for x in inputs if x.declared is not None}
        sizes |= {1 for x in inputs if not x.has_batch_axis}
        sizes.discard(None)
        if len(sizes) > 1 or 0 in sizes:
            raise NoRows(f"the inputs have no batch size in common: {', '.join(map(str, inputs))}")
        self.fixed = sizes.pop() if sizes else None
        if asked and self.fixed not in (None, asked):
            raise ValueError(f"--batch-size is {asked}, but the signature fixes {self.fixed}")
        self._step = self.fixed or asked
        self._is_batched = any(each.has_batch_axis for each in inputs)
        self._previous: tuple[Any, int] = None, 0

    def size_for(self, rows: Rows) -> int:
        """Of a batch. Where calls are small it has several, so that little is done for each."""
        is_file = not rows.lines[0]
        fitting = _BATCH_BYTES // max(sum(x[:1].nbytes for x in rows.values.values()), 1)
        size = min(1 << max(fitting.bit_length() - 1, 0), _MOST_FILES if is_file else _MOST_ROWS)
        step = self._step or size
        return max(size // step, 1) * step

    def __call__(self, rows: Rows) -> Iterator[tuple[Rows, Arrays]]:
        """The rows with their results, in several parts if those are large or differ in shape."""
        # The last rows are filled up to the shape that has been compiled.
        layout, size = self._previous
        is_filled = len(rows) < size and layout == rows.layout and not self._step
        self._previous = rows.layout, len(rows) if len(rows) == self.size_for(rows) else 0
        try:
            yield from self._calls(rows, size if is_filled and self._signature.is_repeatable else 0)
        except errors.InvalidArgumentError as problem:
            raise self._located(rows, problem) from None

    def _located(self, rows: Rows, problem: Exception) -> Exception:
        """The error of the first row that fails alone."""
        if len(rows) == 1:
            return rows.files[0].fault(rows.lines[0], f"the model refuses it: {problem}")
        for half in rows[: len(rows) // 2], rows[len(rows) // 2 :]:
            try:
                list(self._calls(half))
            except errors.InvalidArgumentError as narrower:
                return self._located(half, narrower)
        return rows.files[0].fault(
            rows.lines[0],
            f"the model refuses the {len(rows)} rows from here together. "
            f"--batch-size 1 passes them one by one. {problem}",
        )

    def _calls(self, rows: Rows, filled: int = 0) -> Iterator[tuple[Rows, Arrays]]:
        count, step = len(rows), self._step or filled or len(rows)
        lack = -count % step if self.fixed or filled else 0
        values = (rows[np.arange(count + lack).clip(max=count - 1)] if lack else rows).values
        starts = range(0, count, step)
        pieces = [
            [array[at : at + step] if x.has_batch_axis else array[at, ...] for at in starts]
            for x in self._inputs
            for array in [values[x.name]]
        ]
        names, done = [x.name for x in self._inputs], 0
        calls = (self._arrays(dict(zip(names, x, strict=True))) for x in zip(*pieces, strict=True))
        sizes = (min(step, count + lack - at) for at in starts)
        for (size, _), alike in groupby(zip(sizes, calls, strict=True), _form):
            for _, first in alike:
                more = _BATCH_BYTES // max(sum(array.nbytes for array in first.values()), 1)
                results = [first, *(arrays for _, arrays in islice(alike, more))]
                part = rows[done : (done := done + size * len(results))]
                joined = {x: self._joined(x, [each[x] for each in results], size) for x in first}
                yield part, {name: array[: len(part)] for name, array in joined.items()}

    def _arrays(self, inputs: Arrays) -> Arrays:
        arrays = {}
        for name, result in self._signature(inputs).items():
            if not isinstance(result, Tensor):
                raise NoRows(f"the output {name!r} is sparse or ragged: leave it out with --only")
            arrays[name] = np.asarray(result)
        return arrays

    def _joined(self, name: str, arrays: list[np.ndarray], size: int) -> np.ndarray:
        """The rows of an output, from calls on `size` rows each."""
        shape, declared = arrays[0].shape, self._signature.outputs[name].shape
        first = declared[0] if declared.rank else None
        is_constant = self.fixed is None and first not in (None, 1)
        if shape[:1] == (size,) and not is_constant and (self._is_batched or first == 1):
            return np.concatenate(arrays)
        if self._step == 1:
            return np.stack(arrays)
        raise NoRows(
            f"the output {name!r} has shape {shape} for {size} rows, so it is not theirs one "
            "by one. Leave it out with --only, or pass --batch-size 1"
        )

    def checked(self, rows: Rows, is_first: bool) -> Iterator[tuple[Rows, Arrays]]:
        """Takes the first and the last row alone too, to see whether the others mattered.

        A model that refuses the first batch may need the whole array, so no row is blamed.
        """
        for part, results in self._calls(rows) if is_first else self(rows):
            for place in slice(1), slice(-1, None):
                ((_, alone),) = self._calls(part[place])
                if not all(_agree(alone[name], array[place]) for name, array in results.items()):
                    raise NoRows("a row's results depend on the other rows")
            yield part, results


def _form(call: tuple[int, Arrays]) -> tuple[int, list[tuple[int, ...]]]:
    return call[0], [array.shape for array in call[1].values()]


def _agree(a: np.ndarray, b: np.ndarray) -> bool:
    if a.shape != b.shape or a.dtype.kind in "biuO":
        return np.array_equal(a, b)
    a, b = a.astype(complex), b.astype(complex)
    scale = abs(b[np.isfinite(b)]).max(initial=0)
    return np.allclose(a, b, 0, 1e-4 * scale, equal_nan=True)


def as_arrays(results: Mapping[str, Any]) -> Arrays:
    """A signature's results as arrays. A sparse or ragged one becomes several."""
    tensors: dict[str, Any] = {}
    for key, result in results.items():
        if isinstance(result, SparseTensor):
            tensors |= {f"{key}_{part}": getattr(result, part) for part in SPARSE_PARTS}
        elif isinstance(result, RaggedTensor):
            tensors[f"{key}_flat_values"] = result.flat_values
            tensors |= {f"{key}_row_splits_{n}": x for n, x in enumerate(result.nested_row_splits)}
        elif result is not None:
            tensors[key] = result
    return {key: np.asarray(tensor) for key, tensor in tensors.items()}
