"""Loops over the rows of tensors: maps, scans and folds."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.graph import graph_being_built
from tenfold.core.tensor import to_tensor
from tenfold.frontend import nest
from tenfold.frontend.autograph import converted
from tenfold.frontend.composite import RaggedTensor, SparseTensor
from tenfold.frontend.composite.partitions import lengths_from_splits, splits_from_rowids
from tenfold.frontend.control_flow import require_callable, while_loop
from tenfold.frontend.dimensions import as_index, length
from tenfold.frontend.function import function
from tenfold.frontend.specs import (
    RaggedTensorSpec,
    SparseTensorSpec,
    TensorSpec,
    TypeSpec,
    compose,
    composite_spec,
    decompose,
    type_spec_from_value,
)
from tenfold.frontend.tensor_array import TensorArray
from tenfold.frontend.tracing import trace


class _Rows:
    """A nest of tensors that have equally many rows."""

    def __init__(self, elems: Any) -> None:
        self.elems = nest.map_leaves(
            lambda x: to_tensor(x) if composite_spec(x) is None else x, elems
        )
        if not (leaves := nest.flatten(self.elems)):
            raise ValueError("elems must hold at least one tensor")
        counts, self._readers = zip(*map(_reader, leaves), strict=True)
        known = {count for count in counts if isinstance(count, int)}
        if len(known) > 1:
            raise ValueError(f"The tensors in elems have different lengths: {sorted(known)}")
        self.count = known.pop() if known else counts[0]

    def __getitem__(self, index: Any) -> Any:
        return nest.with_leaves(self.elems, [read(index) for read in self._readers])


def _reader(x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """How many rows there are, and a function from an index to its row."""
    if isinstance(x, RaggedTensor):
        return length(x.row_splits) - 1, x.__getitem__
    if isinstance(x, SparseTensor):
        indices, values = ops.SparseReorder(x.indices, x.values, x.dense_shape)
        splits = splits_from_rowids(indices[:, 0], x.dense_shape[0])

        def row(index: Any) -> SparseTensor:
            span = slice(splits[index], splits[index + 1])
            return SparseTensor(indices[span][:, 1:], values[span], x.dense_shape[1:])

        return length(splits) - 1, row
    if (spec := composite_spec(x)) is None:
        return length(x), lambda index: ops.GatherV2(x, index, 0)
    parts = _Rows(spec.batched_parts(x))
    return parts.count, lambda index: spec.from_batched_parts(parts[index])


def _arrays(spec: Any, count: Any, infer_shape: bool) -> list[TensorArray]:
    """Where the results for one output are collected."""
    if isinstance(spec, RaggedTensorSpec):
        types = [spec.dtype, *[spec.row_splits_dtype] * (spec.ragged_rank + 1)]
        return [TensorArray(dtype, count, infer_shape=False) for dtype in types]
    if isinstance(spec, TensorSpec):
        return [TensorArray(spec.dtype, count, infer_shape=infer_shape, element_shape=spec.shape)]
    if isinstance(spec, SparseTensorSpec):
        types = [dtypes.int64, spec.dtype, dtypes.int64]
        return [TensorArray(dtype, count, infer_shape=False) for dtype in types]
    return [TensorArray(spec, count, infer_shape=infer_shape)]


def _parts(spec: Any, value: Any, index: Any) -> list[Any]:
    if isinstance(spec, SparseTensorSpec):
        indices, values, shape = spec.split(value, True)
        places = ops.PadV2(indices, [[0, 0], [1, 0]], as_index(index, dtypes.int64))
        return [places, values, shape]
    if not isinstance(spec, RaggedTensorSpec):
        if isinstance(value, RaggedTensor):
            raise ValueError("For a ragged result, fn_output_signature needs a RaggedTensorSpec")
        return [value]
    values, *nested_splits = spec.split(value, True)
    lengths = list(map(lengths_from_splits, nested_splits))
    rows = ops.Shape(lengths[0] if lengths else values, out_type=spec.row_splits_dtype)[:1]
    return [values, rows, *lengths]


def _stacked(spec: Any, arrays: Sequence[TensorArray]) -> Any:
    if isinstance(spec, SparseTensorSpec):
        shapes = arrays[2].stack()
        shape = ops.ConcatV2([ops.Shape(shapes, out_type=dtypes.int64)[:1], ops.Max(shapes, 0)], 0)
        return SparseTensor(arrays[0].concat(), arrays[1].concat(), shape)
    if not isinstance(spec, RaggedTensorSpec):
        return arrays[0].stack()
    result = arrays[0].concat()
    for lengths in reversed(arrays[1:]):
        result = RaggedTensor.from_row_lengths(result, lengths.concat(), validate=False)
    return result


def _leaves_like(structure: Any, value: Any, what: str) -> list[Any]:
    """The items of `value` that are where `structure` has leaves."""
    if not nest.is_nested(structure):
        return [value]
    expected = nest.children(structure)
    if not nest.is_nested(value) or len(items := nest.children(value)) != len(expected):
        raise ValueError(f"fn must return the structure of {what}, but gave {value!r:.80}")
    return [x for pair in zip(expected, items, strict=True) for x in _leaves_like(*pair, what)]


def _is_made_of_parts(spec: Any) -> bool:
    plain = TensorSpec | RaggedTensorSpec | SparseTensorSpec
    return isinstance(spec, TypeSpec) and not isinstance(spec, plain)


def _row_spec(x: Any) -> TypeSpec:
    if isinstance(x, SparseTensor):
        return SparseTensorSpec(x.shape[1:], x.dtype)
    if _is_made_of_parts(spec := type_spec_from_value(x)):
        return spec.from_batched_parts(list(map(_row_spec, spec.batched_parts(x))))
    if isinstance(x, RaggedTensor):
        return RaggedTensorSpec(x.shape[1:], x.dtype, x.ragged_rank - 1, x.row_splits.dtype)
    return TensorSpec(None, x.dtype)


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """The results of `fn` on each row of `elems`, stacked."""
    require_callable(fn=fn)
    rows, fn = _Rows(elems), converted(fn)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None:
        signature = nest.map_leaves(_row_spec, rows.elems)
    wanted = nest.flatten(signature)
    specs = _opened(wanted, wanted)

    def step(index: Any, outputs: list[list[TensorArray]]) -> tuple[Any, Any]:
        results = _leaves_like(signature, fn(rows[index]), "fn_output_signature, or of elems")
        results = _opened(wanted, results)
        return index + 1, [
            [a.write(index, x) for a, x in zip(arrays, _parts(spec, result, index), strict=True)]
            for spec, arrays, result in zip(specs, outputs, results, strict=True)
        ]

    _, outputs = while_loop(
        lambda index, _: index < rows.count,
        step,
        (0, [_arrays(spec, rows.count, infer_shape) for spec in specs]),
        back_prop=back_prop,
        name=name or "map",
    )
    stacks = map(_stacked, specs, outputs)
    return nest.map_leaves(lambda spec: _closed(spec, stacks), signature)


def _opened(specs: list[Any], values: list[Any]) -> list[Any]:
    """The values, with their parts in place of those that are stacked part by part."""
    return [
        part
        for spec, x in zip(specs, values, strict=True)
        for part in (spec.batched_parts(x) if _is_made_of_parts(spec) else [x])
    ]


def _closed(spec: Any, parts: Iterator[Any]) -> Any:
    if not _is_made_of_parts(spec):
        return next(parts)
    return spec.from_batched_parts([next(parts) for _ in spec.batched_parts(spec)])


def _accumulate(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any,
    *,
    reverse: bool,
    keep_all: bool,
    **options: Any,
) -> Any:
    require_callable(fn=fn)
    rows, fn = _Rows(elems), converted(fn)

    def place(index: Any) -> Any:
        return rows.count - 1 - index if reverse else index

    start = int(initializer is None)
    first = rows[place(0)] if start else compose(*decompose(initializer))
    kept = nest.flatten(first) if keep_all else []
    arrays = [TensorArray(x.dtype, rows.count, element_shape=x.shape) for x in kept]

    def written(arrays: list[TensorArray], index: Any, total: Any) -> list[TensorArray]:
        pairs = zip(arrays, _leaves_like(first, total, "the initializer"), strict=False)
        return [array.write(place(index), x) for array, x in pairs]

    def step(index: Any, total: Any, arrays: list[TensorArray]) -> tuple[Any, ...]:
        total = fn(total, rows[place(index)])
        return index + 1, total, written(arrays, index, total)

    state = start, first, written(arrays, 0, first) if start else arrays
    _, total, arrays = while_loop(lambda index, *_: index < rows.count, step, state, **options)
    return nest.with_leaves(first, [array.stack() for array in arrays]) if keep_all else total


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Every running result of `total = fn(total, row)`, stacked."""
    return _accumulate(
        fn, elems, initializer, reverse=reverse, keep_all=True, back_prop=back_prop, name=name
    )


def _fold(label: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Callable[[Any, Any], Any],
        elems: Any,
        initializer: Any = None,
        parallel_iterations: int = 10,
        back_prop: bool = True,
        swap_memory: bool = False,
        name: str | None = None,
    ) -> Any:
        return _accumulate(
            fn, elems, initializer, reverse=reverse, keep_all=False, back_prop=back_prop, name=name
        )

    fold.__name__ = fold.__qualname__ = label
    fold.__doc__ = (
        f"Repeats `total = fn(total, row)` from the {'last' if reverse else 'first'} row."
    )
    return fold


foldl, foldr = _fold("foldl", reverse=False), _fold("foldr", reverse=True)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """Like `map_fn`, for results of any type. A tensor of one row gives it to every call."""
    if graph_being_built() is None:
        return function(lambda elems: vectorized_map(fn, elems))(nest.map_leaves(to_tensor, elems))
    elems, fn = nest.map_leaves(to_tensor, elems), converted(fn)
    counts = [length(x) for x in nest.flatten(elems)]
    several = [count for count in counts if not isinstance(count, int) or count != 1] or [1]
    known = [count for count in several if isinstance(count, int)]
    count = known[0] if known else functools.reduce(ops.Maximum, several)

    def call(index: Any) -> Any:
        def row(x: Any) -> Any:
            if x.shape[0] is None:
                return ops.GatherV2(x, index * ops.Cast(length(x) > 1, DstT=dtypes.int32), 0)
            return ops.GatherV2(x, 0 if x.shape[0] == 1 else index, 0)

        return decompose(fn(nest.map_leaves(row, elems)))

    found: list[Any] = []
    trace(lambda index: found.append(call(index)[0]), [TensorSpec(TensorShape([]), dtypes.int32)])
    specs = [spec for spec in nest.flatten(found) if spec is not None]
    if any(type(spec) is not TensorSpec for spec in specs):
        raise NotImplementedError("Tenfold's vectorized_map gives only dense tensors")
    stacks = map_fn(lambda i: call(i)[1], ops.Range(0, count, 1), fn_output_signature=specs)
    return compose(found[0], stacks)
