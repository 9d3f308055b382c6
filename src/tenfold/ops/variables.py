"""Variables: resources, and the references of TensorFlow 1. Both are a `VariableCell`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import INDEX, INDEX32, NUMBERS, empty_list
from tenfold.core.gradients import gradient, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.core.resources import ANONYMOUS, Context, VariableCell
from tenfold.ops._operands import require_rank
from tenfold.ops._updates import checked, giving_reference
from tenfold.prims import ShapeError, Value
from tenfold.prims.tracing import current_trace


@op(
    "VarHandleOp",
    "-> resource: resource",
    container="",
    shared_name="",
    debug_name="",
    dtype=DType,
    shape=TensorShape,
    allowed_devices=empty_list(str),
)
def var_handle(
    *, container: str, shared_name: str, dtype: DType, shape: TensorShape, context: Context
) -> VariableCell:
    name = "" if shared_name == ANONYMOUS else shared_name
    return context.shared(container, name, lambda: VariableCell(name or context.name, dtype, shape))


@op("VariableV2 Variable", "-> ref: ref dtype", shape=TensorShape, container="", shared_name="")
def reference_variable(
    *, container: str, shared_name: str, dtype: DType, shape: TensorShape, context: Context
) -> VariableCell:
    name = shared_name or context.name
    return context.shared(container, name, lambda: VariableCell(name, dtype, shape))


@op("TemporaryVariable", "-> ref: ref dtype", shape=TensorShape, var_name="", stateful=True)
def temporary_variable(*, dtype: DType, shape: TensorShape, context: Context) -> VariableCell:
    if current_trace() is not None:
        raise p.Untraceable  # a program would share one cell among all its calls
    sizes: Any = shape.as_list()
    return VariableCell(context.name, dtype, shape, p.zeros(sizes, dtype.numpy).array)


@op("DestroyTemporaryVariable", "ref: ref T -> value: T", var_name=str, stateful=True)
def destroy_temporary_variable(variable: VariableCell) -> Value:
    return checked(variable).read()


@host_op("DestroyResourceOp", "resource: resource ->", ignore_lookup_error=True, stateful=True)
def destroy_resource(resource: object, *, ignore_lookup_error: bool) -> None:
    """Other resources than variables are freed with the session or model that holds them."""
    if isinstance(resource, VariableCell):
        if resource.array is None and not ignore_lookup_error:
            raise errors.NotFoundError.of(f"the variable {resource.name} does not exist")
        resource.store(None)


@op("ReadVariableOp", "resource: resource -> value: dtype", stateful=True)
def read_variable(variable: VariableCell, *, dtype: DType) -> Value:
    return checked(variable, dtype).read()


@op("VariableShape", "input: resource -> output: out_type", out_type=INDEX32, stateful=True)
def variable_shape(variable: VariableCell, *, out_type: DType) -> Value:
    return p.constant(checked(variable).read().shape, out_type.numpy)


@host_op(
    "VarIsInitializedOp", "resource: resource -> is_initialized: bool", shaped="-> -", stateful=True
)
@host_op(
    "IsVariableInitialized", "ref: ref dtype -> is_initialized: bool", shaped="-> -", stateful=True
)
def is_initialized(variable: VariableCell) -> bool:
    return checked(variable).array is not None


@op("DisableCopyOnRead", "resource: resource ->", stateful=True)
def disable_copy_on_read(variable: VariableCell) -> None:
    """Reading never copies here."""


@op("AssignVariableOp", "resource: resource, value: dtype ->", validate_shape=False, stateful=True)
def assign_variable(
    variable: VariableCell, value: Value, *, dtype: DType, validate_shape: bool
) -> None:
    if checked(variable, dtype).array is not None and validate_shape:
        _require_same_shape(variable.read(), value)
    variable.write(value)


@op(
    "Assign",
    "ref: ref T, value: T -> output_ref: ref T",
    validate_shape=True,
    use_locking=True,
    stateful=True,
)
def assign(variable: VariableCell, value: Value, *, T: DType, validate_shape: bool) -> VariableCell:
    first = checked(variable).array is None
    if validate_shape and first and not variable.shape.is_compatible_with(value.shape):
        raise ShapeError(
            f"cannot assign {list(value.shape)} to {variable.name}, of shape {variable.shape}"
        )
    assign_variable(variable, value, dtype=T, validate_shape=validate_shape)
    return variable


def _require_same_shape(old: Value, new: Value) -> None:
    if old.shape != new.shape:
        raise ShapeError(
            f"cannot update a variable of shape {list(old.shape)} with {list(new.shape)}"
        )


def _combine_into(combine: Callable[..., Value], variable: VariableCell, value: Value) -> None:
    _require_same_shape(old := checked(variable).read(), value)
    variable.write(combine(old, value))


for _name, _combine in [("Add", p.add), ("Sub", p.subtract)]:
    op(
        f"Assign{_name}VariableOp",
        "resource: resource, value: dtype ->",
        dtype=NUMBERS,
        stateful=True,
    )(partial(_combine_into, _combine))
    op(
        f"Assign{_name}",
        "ref: ref T, value: T -> output_ref: ref T",
        shaped="* * -> *",
        T=NUMBERS,
        use_locking=False,
        stateful=True,
    )(partial(giving_reference, partial(_combine_into, _combine)))


@op("CountUpTo", "ref: ref T -> output: T", limit=int, T=INDEX, stateful=True)
@op("ResourceCountUpTo", "resource: resource -> output: T", limit=int, T=INDEX, stateful=True)
def count_up_to(variable: VariableCell, *, limit: int, T: DType) -> Value:
    count = checked(variable, T).read()
    require_rank(count, 0, "the counter")
    try:
        p.require(p.convert(count, np.int64) < limit, f"Reached limit of {limit}")
    except ShapeError as problem:
        raise errors.OutOfRangeError.of(str(problem)) from None
    variable.write(count + 1)
    return count


gradient("ReadVariableOp", raw=True)(lambda call, g: g)
not_differentiable("Assign AssignAdd AssignSub VariableShape VarIsInitializedOp")
