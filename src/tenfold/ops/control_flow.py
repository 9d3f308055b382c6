"""Functional control flow. `output_shapes` is only a hint: branches may differ and loops grow."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import Func, empty_list
from tenfold.core.registry import op
from tenfold.ops.optionals import none
from tenfold.ops.structural import Callee
from tenfold.prims import ShapeError, Value

HINTS = empty_list(TensorShape)


def truth(x: Value) -> Value:
    """A scalar is true unless it is zero or empty; any other tensor, unless it has no elements."""
    if x.rank:
        return p.constant(x.size > 0)
    return x if x.dtype == bool else p.not_equal(x, p.zeros((), x.dtype))


@op(
    "If StatelessIf",
    "cond: Tcond, input: *Tin -> output: *Tout",
    then_branch=Func,
    else_branch=Func,
    output_shapes=HINTS,
)
def if_(cond: Value, inputs: list[Any], *, then_branch: Callee, else_branch: Callee) -> list[Any]:
    return p.switch(p.convert(truth(cond), np.int32), [else_branch, then_branch], inputs)


@op(
    "Case StatelessCase",
    "branch_index: int32, input: *Tin -> output: *Tout",
    branches=list[Func],
    output_shapes=HINTS,
)
def case(index: Value, inputs: list[Any], *, branches: list[Callee]) -> list[Any]:
    if index.rank or not branches:
        raise ShapeError(f"needs a branch and a scalar index, not one of shape {list(index.shape)}")
    return p.switch(index, branches, inputs)


@op(
    "While StatelessWhile",
    "input: *T -> output: *T",
    cond=Func,
    body=Func,
    output_shapes=HINTS,
    parallel_iterations=10,
)
def while_(inputs: list[Any], *, cond: Callee, body: Callee) -> list[Any]:
    return p.while_loop(lambda *state: truth(*cond(*state)), body, inputs)


@op("For", "start: int32, limit: int32, delta: int32, input: *T -> output: *T", body=Func)
def for_(start: Value, limit: Value, delta: Value, inputs: list[Any], *, body: Callee) -> list[Any]:
    if start.rank or limit.rank or delta.rank:
        raise ShapeError("start, limit and delta must be scalars")
    reachable = ((delta > 0) & (start <= limit)) | ((delta < 0) & (start >= limit))
    p.require(reachable | p.equal(start, limit), "delta does not lead from start to limit")
    return p.while_loop(
        lambda i, *_: ((delta > 0) & (i < limit)) | ((delta < 0) & (i > limit)),
        lambda i, *state: [i + delta, *body(i, *state)],
        [start, *inputs],
    )[1:]


@op("FakeParam", "-> output: dtype", shape=TensorShape)
def fake_param(*, dtype: DType, shape: TensorShape) -> Any:
    """It stands for a value of the other branch, and nothing reads it."""
    if not dtype.is_numpy_compatible:
        return none()
    return p.zeros([size or 0 for size in shape] if shape else [], dtype.numpy)


@op("ToBool", "input: T -> output: bool", shaped="-> -")
def to_bool(x: Value) -> Value:
    return truth(x)
