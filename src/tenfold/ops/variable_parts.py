"""Reading and changing parts of a variable. Each update has a resource and a reference form."""

from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, not_differentiable
from tenfold.core.registry import op
from tenfold.core.resources import VariableCell
from tenfold.ops._gradients import Tensor, gradient_of_input
from tenfold.ops._strided import MASKS, Masks, strided_region
from tenfold.ops._updates import checked, giving_reference, require_rows, update_rows
from tenfold.ops.gathering import (
    gather_along,
    gather_nd,
    gathered_axis_gradient,
    gathered_points_gradient,
    gathered_rows_gradient,
)
from tenfold.ops.scattering import scatter_nd_into
from tenfold.ops.slicing import with_masks
from tenfold.prims import ShapeError, Value

_INDEXED: dict[str, Any] = {"Tindices": INDEX, "stateful": True}
_GATHER = "resource: resource, indices: Tindices -> output: dtype"
_SCATTER_REFERENCE = "ref: ref T, indices: Tindices, updates: T -> output_ref: ref T"
_SLICE = "begin: Index, end: Index, strides: Index, value: T"


@op("ResourceGather", _GATHER, batch_dims=0, validate_indices=True, **_INDEXED)
def resource_gather(
    variable: VariableCell, indices: Value, *, dtype: DType, batch_dims: int
) -> Value:
    if batch_dims < 0:
        raise ShapeError(f"batch_dims must not be negative, but is {batch_dims}")
    return gather_along(checked(variable, dtype).read(), indices, batch_dims, batch_dims)


@op("ResourceGatherNd", _GATHER, **_INDEXED)
def resource_gather_nd(variable: VariableCell, indices: Value, *, dtype: DType) -> Value:
    return gather_nd(checked(variable, dtype).read(), indices)


def _divided(x: Value, indices: Value, updates: Value) -> Value:
    if updates.rank and updates.shape != indices.shape + x.shape[1:]:
        raise ShapeError(
            f"updates {list(updates.shape)} must be a scalar, or a row of {list(x.shape)} "
            f"for each of the indices {list(indices.shape)}"
        )
    p.require(p.not_equal(updates, 0), "updates must not contain 0")
    count = indices.size
    divisors = p.reshape(updates, (count, *x.shape[1:])) if updates.rank else updates
    return update_rows(lambda rows: [rows / divisors], [x], p.reshape(indices, [count]))[0]


def _scatter(combine: Any, variable: VariableCell, indices: Value, updates: Value) -> None:
    require_rows(x := checked(variable).read(), indices)
    if combine is p.divide:  # a scatter cannot combine with it
        variable.write(_divided(x, indices, updates))
    else:
        variable.write(p.scatter(x, updates, indices, combine=combine))


def _scatter_nd(
    combine: Any, variable: VariableCell, indices: Value, updates: Value, *, bad_indices_policy: str
) -> None:
    x = checked(variable).read()
    if indices.rank == 1 and updates.rank == x.rank:  # only variables take a vector as row numbers
        indices = indices[:, None]
    variable.write(
        scatter_nd_into(combine, x, indices, updates, bad_indices_policy=bad_indices_policy)
    )


def _scatter_nd_reference(combine: Any, *inputs: Any, bad_indices_policy: str) -> VariableCell:
    _scatter_nd(combine, *inputs, bad_indices_policy=bad_indices_policy)
    return inputs[0]


def _assign_slice(
    variable: VariableCell, begin: Value, end: Value, strides: Value, value: Value, masks: Masks
) -> None:
    x = checked(variable).read()
    variable.write(strided_region(x.shape, begin, end, strides, masks).write(x, value))


op(
    "ResourceStridedSliceAssign", f"ref: resource, {_SLICE} ->", Index=INDEX, stateful=True, **MASKS
)(with_masks(_assign_slice))
op(
    "StridedSliceAssign",
    f"ref: ref T, {_SLICE} -> output_ref: ref T",
    Index=INDEX,
    stateful=True,
    **MASKS,
)(with_masks(partial(giving_reference, _assign_slice)))

_COMBINERS = {"Update": None, "Add": p.add, "Sub": p.subtract, "Min": p.minimum, "Max": p.maximum}

for _name, _combine in {**_COMBINERS, "Mul": p.multiply, "Div": p.divide}.items():
    op(
        f"ResourceScatter{_name}",
        "resource: resource, indices: Tindices, updates: dtype ->",
        **_INDEXED,
    )(partial(_scatter, _combine))
    op(f"Scatter{_name}", _SCATTER_REFERENCE, use_locking=_combine is None, **_INDEXED)(
        partial(giving_reference, partial(_scatter, _combine))
    )

for _name, _combine in _COMBINERS.items():
    op(
        f"ResourceScatterNd{_name}",
        "ref: resource, indices: Tindices, updates: T ->",
        use_locking=True,
        bad_indices_policy="",
        **_INDEXED,
    )(partial(_scatter_nd, _combine))
    op(
        f"ScatterNd{_name}",
        _SCATTER_REFERENCE,
        use_locking=_combine is None,
        bad_indices_policy="",
        **_INDEXED,
    )(partial(_scatter_nd_reference, _combine))


@gradient_of_input("ResourceGather")
def _gather_gradient(call: Call, g: Tensor) -> Tensor:
    handle, indices = call.inputs
    shape, batch_dims = ops.VariableShape(handle), call.attrs["batch_dims"]
    if batch_dims:
        return gathered_axis_gradient(g, indices, shape, batch_dims, batch_dims)
    return gathered_rows_gradient(g, indices, shape)


@gradient_of_input("ResourceGatherNd")
def _gather_nd_gradient(call: Call, g: Tensor) -> Tensor:
    return gathered_points_gradient(call, g, ops.VariableShape(call.inputs[0]))


not_differentiable(
    "ScatterAdd ScatterDiv ScatterMul ScatterNdAdd ScatterNdSub ScatterNdUpdate ScatterSub"
)
