"""Writing into a copy of a tensor, at positions that come from data."""

from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op, op
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    along_first_axis,
    cast,
    count_to,
    each,
    gradient_of_input,
    product,
    rows,
    settings,
    shape_of,
    where,
)
from tenfold.ops._operands import vector
from tenfold.ops._sparse import members
from tenfold.ops.gathering import SHORT_INDEX, coordinates
from tenfold.prims import ShapeError, Value


def scatter_nd_into(
    combine: Any, x: Value, indices: Value, updates: Value, *, bad_indices_policy: str = ""
) -> Value:
    """`combine` is an elementwise primitive, or None to overwrite."""
    if not x.rank:
        raise ShapeError("the tensor must be at least a vector")
    if not indices.size and not updates.size:
        return x
    columns, _ = coordinates(indices, x.shape, bad_indices_policy)
    if x.dtype.kind == "b" and combine is p.add:
        combine = p.bit_or
    if not updates.rank:
        raise ShapeError("updates must be at least a vector")
    return p.scatter(x, updates, *columns, combine=combine)


for _name, _combine in [
    ("Update", None),
    ("Add", p.add),
    ("Sub", p.subtract),
    ("Min", p.minimum),
    ("Max", p.maximum),
]:
    op(
        f"TensorScatter{_name}",
        "tensor: T, indices: Tindices, updates: T -> output: T",
        Tindices=INDEX if _combine else SHORT_INDEX | one_of(dtypes.uint16),
        bad_indices_policy="",
    )(partial(scatter_nd_into, _combine))

op(
    "ScatterNdNonAliasingAdd",
    "input: T, indices: Tindices, updates: T -> output: T",
    Tindices=INDEX,
    bad_indices_policy="",
)(partial(scatter_nd_into, p.add))


@op(
    "ScatterNd",
    "indices: Tindices, updates: T, shape: Tindices -> output: T",
    Tindices=SHORT_INDEX,
    bad_indices_policy="",
)
def scatter_nd(indices: Value, updates: Value, shape: Value, *, bad_indices_policy: str) -> Value:
    blank = p.zeros(vector(shape, "shape"), updates.dtype)
    return scatter_nd_into(p.add, blank, indices, updates, bad_indices_policy=bad_indices_policy)


def _update_rows(combine: Any, x: Value, rows: Value, updates: Value) -> Value:
    """Tensors never change here, so the result is new. Row numbers wrap around."""
    if not x.rank or rows.rank != 1 or updates.shape != rows.shape + x.shape[1:]:
        raise ShapeError(
            f"v {list(updates.shape)} must have a row of x {list(x.shape)} "
            f"for each element of the vector i {list(rows.shape)}"
        )
    count = x.shape[0]
    wrapped = p.remainder(p.remainder(rows, count) + count, count)
    return p.scatter(x, updates, wrapped, combine=combine)


for _name, _combine in [("Update", None), ("Add", p.add), ("Sub", p.subtract)]:
    op(f"Inplace{_name}", "x: T, i: int32, v: T -> y: T")(partial(_update_rows, _combine))


def _item_shape(data: Any, indices: Any) -> p.Shape:
    rank = len(indices.shape)
    if data.shape[:rank] != indices.shape:
        raise ShapeError(f"the shape {list(data.shape)} must start with {list(indices.shape)}")
    return data.shape[rank:]


@host_op("DynamicPartition", "data: T, partitions: int32 -> outputs: num_partitions*T")
def dynamic_partition(data: np.ndarray, partitions: np.ndarray, *, num_partitions: int) -> Any:
    shape = _item_shape(data, partitions)
    items, numbers = data.reshape(partitions.size, *shape), partitions.ravel()
    parts = [items.take(at, 0) for at in members(numbers, num_partitions)]
    if sum(map(len, parts)) != partitions.size:
        p.require_in_range(p.constant(partitions), num_partitions, "partitions")
    return parts


@op("DynamicStitch ParallelDynamicStitch", "indices: N*int32, data: N*T -> merged: T")
def dynamic_stitch(indices: list[Value], data: list[Value]) -> Value:
    shapes = [_item_shape(part, index) for part, index in zip(data, indices, strict=True)]
    if len(set(shapes)) != 1:
        raise ShapeError(f"the items must have one shape, not {list(map(list, shapes))}")
    positions = p.concatenate([p.reshape(index, [index.size]) for index in indices], 0)
    # Gradients stitch at constant positions. Others change with every call: no use as guards.
    count = int(p.concrete(positions, kinds="").max(initial=-1)) + 1
    p.require_in_range(positions, count)
    rows = [p.reshape(x, (at.size, *shapes[0])) for x, at in zip(data, indices, strict=True)]
    blank = p.zeros((count, *shapes[0]), data[0].dtype)
    return p.scatter(blank, p.concatenate(rows, 0), positions)


def _read_back(call: Call, x: Tensor) -> Tensor:
    """`x` at the places that the op wrote."""
    return ops.GatherNd(x, call.inputs[1], **settings(call))


gradient_of_input("ScatterNd", 1)(lambda call, g: ops.GatherNd(g, call.inputs[0], **settings(call)))
gradient("TensorScatterSub")(lambda call, g: [g, None, -_read_back(call, g)])


@gradient("TensorScatterAdd ScatterNdNonAliasingAdd")
def _add_gradient(call: Call, g: Tensor) -> Gradients:
    return each(call, lambda: g, None, lambda: _read_back(call, g))


@gradient("TensorScatterUpdate")
def _update_gradient(call: Call, g: Tensor) -> Gradients:
    _, indices, updates = call.inputs
    return each(
        call,
        lambda: ops.TensorScatterUpdate(g, indices, ops.ZerosLike(updates), **settings(call)),
        None,
        lambda: _read_back(call, g),
    )


@gradient("TensorScatterMax TensorScatterMin")
def _extreme_gradient(call: Call, g: Tensor) -> Gradients:
    """Ties share the gradient equally."""
    (x, indices, updates), (y,) = call.inputs, call.outputs
    kept = cast(ops.Equal(x, y), g.dtype)
    taken = cast(ops.Equal(updates, _read_back(call, y)), g.dtype)
    share = g / ops.TensorScatterAdd(kept, indices, taken, **settings(call))
    return [share * kept, None, _read_back(call, share) * taken]


@gradient_of_input("DynamicPartition")
def _partition_gradient(call: Call, *parts: Tensor) -> Tensor:
    x, partitions = call.inputs
    shape = shape_of(partitions)
    places = ops.DynamicPartition(
        ops.Reshape(count_to(product(shape)), shape), partitions, num_partitions=len(parts)
    )
    return ops.Reshape(ops.DynamicStitch(places, list(parts)), shape_of(x))


@gradient("DynamicStitch ParallelDynamicStitch")
def _stitch_gradient(call: Call, g: Tensor) -> Gradients:
    places = call.inputs[: len(call.inputs) // 2]
    # Where rows are given twice the last one wins, so stitch the numbers of the rows too.
    numbers, start = [], 0
    for indices in places:
        stop = start + product(shape_of(indices))
        numbers.append(ops.Reshape(count_to(stop, start), shape_of(indices)))
        start = stop
    winners = getattr(ops, call.type)(list(places), numbers)
    results: Gradients = [None] * len(places)
    for indices, own in zip(places, numbers, strict=True):
        part = rows(g, indices)
        results.append(where(along_first_axis(ops.Equal(rows(winners, indices), own), part), part))
    return results
