"""Ops that give a graph its structure: constants, placeholders, identities, calls and checks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import FLOATS, Func
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.prims import ShapeError, Value

Callee = Callable[..., list[Any]]


@op("Const", "-> output: dtype", value=np.ndarray)
def const(*, value: np.ndarray, dtype: DType) -> Value:
    if value.dtype != dtype.numpy:
        raise ShapeError(f"the value is {value.dtype}, not {dtype.name}")
    return p.constant(value)


@host_op("PlaceholderV2", "-> output: dtype", shape=TensorShape, stateful=True)
@host_op("Placeholder", "-> output: dtype", shape=TensorShape(None), stateful=True)
def placeholder(*, dtype: DType, shape: TensorShape) -> np.ndarray:
    raise ValueError(
        f"You must feed a value for this tensor, of dtype {dtype.name} and shape {shape}"
    )


@op("PlaceholderWithDefault", "input: dtype -> output: dtype", shape=TensorShape)
@op("Identity StopGradient Snapshot GuaranteeConst", "input: T -> output: T")
@op("IdentityN", "input: *T -> output: *T")
@op("PreventGradient", "input: T -> output: T", message="")
@op("DebugGradientIdentity", "input: T -> output: T")
@op("DeepCopy", "x: T -> y: T")
def identity(x: Any) -> Any:
    return x


@op("NoOp ControlTrigger", "->")
def no_op() -> None:
    """It only orders other nodes."""


@op(
    "PartitionedCall StatefulPartitionedCall",
    "args: *Tin -> output: *Tout",
    f=Func,
    config="",
    config_proto="",
    executor_type="",
)
def call(args: list[Any], *, f: Callee) -> list[Any]:
    return f(*args)


@op("EnsureShape", "input: T -> output: T", shape=TensorShape)
def ensure_shape(x: Any, *, shape: TensorShape) -> Any:
    if not shape.is_compatible_with(found := x.shape if type(x) is Value else ()):
        raise ShapeError(f"shape {list(found)} is not compatible with expected shape {shape}")
    return x


def _summary(array: np.ndarray, count: int) -> str:
    items = array.reshape(-1)[: None if count < 0 else count].tolist()
    text = " ".join(x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in items)
    return f"[{text}{'...' * (len(items) < array.size)}]"


@op("Assert", "condition: bool, data: *T ->", summarize=3, stateful=True)
def assert_(condition: Value, data: list[Value], *, summarize: int) -> None:
    if condition.size != 1:
        raise ShapeError(f"the condition must be a scalar, not {list(condition.shape)}")
    p.require(
        condition,
        lambda: "assertion failed: " + " ".join(_summary(x.array, summarize) for x in data),
    )


@op("CheckNumerics CheckNumericsV2", "tensor: T -> output: T", T=FLOATS, message=str, stateful=True)
def check_numerics(x: Value, *, message: str) -> Value:
    p.require(~p.is_nan(x), f"{message} : Tensor had NaN values")
    p.require(p.not_equal(abs(x), np.inf), f"{message} : Tensor had Inf values")
    return x


@gradient("Identity IdentityN PlaceholderWithDefault EnsureShape DebugGradientIdentity", raw=True)
def _identity_gradient(call: Call, *upstream: Any) -> Any:
    return upstream


@gradient("CheckNumerics CheckNumericsV2")
def _check_numerics_gradient(call: Call, g: Any) -> Any:
    message = f"The gradient is not a number or is infinite. {call.attrs['message']}"
    return getattr(ops, call.op.name)(g, message=message)


@gradient("PreventGradient")
def _prevented_gradient(call: Call, g: Any) -> Any:
    raise LookupError(f"Gradient explicitly disabled. Reason: {call.attrs['message']}")


not_differentiable("Const StopGradient")
