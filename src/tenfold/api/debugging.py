"""`tf.debugging`: assertions. Each raises at once if it can, and otherwise returns an op to run."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tenfold.api._static import as_tensor, as_tensors, known, rank_of
from tenfold.api._wrappers import mapped, named, overloadable
from tenfold.api.constants import is_tensor
from tenfold.api.math import elements
from tenfold.api.math.reductions import reduce_all, reduce_any
from tenfold.api.shaping import size
from tenfold.base import dtypes, errors
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.graph import graph_being_built
from tenfold.core.inference import static_value
from tenfold.core.tensor import Tensor
from tenfold.frontend.dimensions import size_of
from tenfold.frontend.tracebacks import (  # noqa: F401
    disable_traceback_filtering,
    enable_traceback_filtering,
    is_traceback_filtering_enabled,
)
from tenfold.runtime.contexts.context import current_context

check_numerics = mapped(
    "CheckNumerics",
    "check_numerics(tensor, message)",
    "`tensor`, which must hold no NaN or infinity.",
    attrs="message",
)


def get_log_device_placement() -> bool:
    """Whether the device of each op is logged."""
    return current_context().log_placement


def set_log_device_placement(enabled: bool) -> None:
    """Whether each eager op and call is written to standard error, with its device."""
    current_context().configure(log_placement=enabled)


def _passed() -> Any:
    return None if graph_being_built() is None else ops.NoOp()


def _shown(item: Any, summarize: int | None) -> str:
    if isinstance(item, str) or (value := static_value(as_tensor(item))) is None:
        return str(item)
    flat, count = np.ravel(value), 3 if summarize is None else summarize
    shown = flat if count < 0 else flat[:count]
    items = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in shown]
    return " ".join(items + ["..."] * (len(shown) < len(flat)))


def _failure(data: Iterable[Any], summarize: int | None) -> Exception:
    return errors.InvalidArgumentError.of("\n".join(_shown(item, summarize) for item in data))


def Assert(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Any:
    """Raises InvalidArgumentError, showing `data`, if the scalar `condition` is false."""
    if graph_being_built() is not None:
        return ops.Assert(condition, list(data), summarize=summarize, name=name)
    if not condition:
        raise _failure(["Expected the condition to be true. Summarized data:", *data], summarize)
    return None


def _require(holds: Any, data: list[Any], summarize: int | None, name: str | None) -> Any:
    """`data` starts with the caller's message, which may be None."""
    data, holds = data[data[0] is None :], reduce_all(holds)
    if (found := known(holds)) is None:
        return Assert(holds, data, summarize, name)
    if not found:
        raise _failure(data, summarize)
    return _passed()


def _compared(op: str, symbol: str, x: Any, y: Any, message: Any, *rest: Any) -> Any:
    x, y = as_tensors(x, y)
    data = [message, f"Condition x {symbol} y did not hold element-wise:", "x =", x, "y =", y]
    return _require(getattr(ops, op)(x, y), data, *rest)


def _binary(kind: str, op: str, symbol: str) -> Any:
    def check(
        x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> Any:
        return _compared(op, symbol, x, y, message, summarize, name)

    doc = f"Requires x {symbol} y of every element."
    return overloadable(named(check, f"assert_{kind}", doc))


def _unary(kind: str, op: str, symbol: str) -> Any:
    def check(
        x: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> Any:
        x = as_tensor(x)
        data = [message, f"Condition x {symbol} 0 did not hold element-wise:", "x =", x]
        return _require(getattr(ops, op)(x, 0), data, summarize, name)

    return named(check, f"assert_{kind}", f"Requires x {symbol} 0 of every element.")


assert_equal = _binary("equal", "Equal", "==")
assert_greater = _binary("greater", "Greater", ">")
assert_greater_equal = _binary("greater_equal", "GreaterEqual", ">=")
assert_less = _binary("less", "Less", "<")
assert_less_equal = _binary("less_equal", "LessEqual", "<=")
assert_negative = _unary("negative", "Less", "<")
assert_non_negative = _unary("non_negative", "GreaterEqual", ">=")
assert_non_positive = _unary("non_positive", "LessEqual", "<=")
assert_positive = _unary("positive", "Greater", ">")


def assert_none_equal(
    x: Any, y: Any, summarize: int | None = None, message: Any = None, name: str | None = None
) -> Any:
    """Requires x != y of every element."""
    return _compared("NotEqual", "!=", x, y, message, summarize, name)


@overloadable
def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Any:
    """Requires abs(x - y) <= atol + rtol * abs(y). Both are 10 times the precision by default."""
    x, y = as_tensors(x, y)
    dtype = x.dtype.real_dtype
    usual = 10 * np.finfo(dtype.numpy).eps
    rtol, atol = (as_tensor(usual if each is None else each, dtype) for each in (rtol, atol))
    data = [message, "x and y are not equal to tolerance:", "x =", x, "y =", y]
    return _require(elements.abs(x - y) <= atol + rtol * elements.abs(y), data, summarize, name)


def assert_all_finite(x: Any, message: str, name: str | None = None) -> Any:
    """`x`, which must hold no NaN or infinity."""
    return check_numerics(x, message, name)


def _prefixed(message: Any, text: str) -> str:
    return f"{message}. {text}" if message else text


def _require_rank(x: Any, ranks: Sequence[Any], at_least: bool, message: Any, name: Any) -> Any:
    x = x if hasattr(x, "dense_shape") or hasattr(x, "row_splits") else as_tensor(x)
    wanted = ops.Pack([as_tensor(rank, dtypes.int32) for rank in ranks])
    if rank_of(wanted) not in (1, None):
        raise ValueError("Rank must be a scalar.")
    numbers, found = known(wanted), x.shape.rank
    listed = " or ".join(map(str, numbers or ranks))
    text = f"The tensor must have rank {'at least ' * at_least}{listed}"
    if numbers is None or found is None:
        compare = ops.GreaterEqual if at_least else ops.Equal
        holds = reduce_any(compare(ops.Rank(x), wanted))
        return _require(holds, [message, f"{text}, but has shape", ops.Shape(x)], None, name)
    if found < numbers[0] if at_least else found not in numbers:
        raise ValueError(_prefixed(message, f"{text}. Received rank {found}, shape {x.shape}"))
    return _passed()


def assert_rank(x: Any, rank: Any, message: Any = None, name: str | None = None) -> Any:
    """Requires this number of axes."""
    return _require_rank(x, [rank], False, message, name)


def assert_rank_at_least(x: Any, rank: Any, message: Any = None, name: str | None = None) -> Any:
    """Requires this number of axes or more."""
    return _require_rank(x, [rank], True, message, name)


def assert_rank_in(x: Any, ranks: Any, message: Any = None, name: str | None = None) -> Any:
    """Requires one of these numbers of axes."""
    return _require_rank(x, list(ranks), False, message, name)


def assert_scalar(tensor: Any, message: Any = None, name: str | None = None) -> None:
    """Raises ValueError unless the tensor is known to have no axes."""
    if (shape := as_tensor(tensor).shape).rank != 0:
        raise ValueError(_prefixed(message, f"Expected scalar shape, saw shape: {shape}."))


def _sizes_named(x: Any, wanted: Any, message: Any, checks: list[Any]) -> list[tuple[Any, Any]]:
    """Each size of `x` that `wanted` says something of, with what it says."""
    wanted = wanted.as_list() if isinstance(wanted, TensorShape) else list(wanted)
    open_start = bool(wanted) and (wanted[0] is Ellipsis or wanted[0] == "*")
    wanted = wanted[open_start:]
    if any(label is Ellipsis or (isinstance(label, str) and label == "*") for label in wanted):
        raise ValueError("only the first of a shape's labels may stand for any number of axes")
    if not open_start and len(wanted) < 2 and rank_of(x) == 0:  # a scalar counts as one element
        return [(1, label) for label in wanted]
    if not open_start and not wanted:
        checks.append(assert_rank_in(x, (0, 1), message))
        return [(size(x), 1)]
    checks.append(_require_rank(x, [len(wanted)], open_start, message, None))
    return [(size_of(x, axis), label) for axis, label in enumerate(wanted, -len(wanted))]


def assert_shapes(
    shapes: Any,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> None:
    """Checks pairs of a tensor and its shape, in which a label means the same size everywhere."""
    labelled: dict[Any, Any] = {}
    checks: list[Any] = []
    for x, wanted in shapes.items() if isinstance(shapes, dict) else shapes:
        if wanted is None:
            continue
        for found, label in _sizes_named(x := as_tensor(x), wanted, message, checks):
            if label is None or (isinstance(label, str) and label == "."):
                continue
            if is_tensor(label):
                needed = label
            else:
                needed = int(label) if str(label).isdigit() else labelled.setdefault(label, found)
            text = _prefixed(message, f"A tensor of shape {x.shape} must have the shape {wanted}")
            if not (isinstance(found, int) and isinstance(needed, int)):
                checks.append(_require(ops.Equal(found, needed), data or [text], summarize, name))
            elif found != needed:
                raise ValueError(f"{text}, but has {found} where {needed} is needed")


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    """Raises TypeError unless the tensor has this dtype."""
    found = (tensor if hasattr(tensor, "dense_shape") else as_tensor(tensor)).dtype
    if found != (wanted := dtypes.as_dtype(tf_type)):
        raise TypeError(_prefixed(message, f"The tensor must be of type {wanted!r}; got {found!r}"))


def assert_integer(x: Any, message: Any = None, name: str | None = None) -> None:
    """Raises TypeError unless `x` has an integer dtype."""
    if not (dtype := as_tensor(x).dtype).is_integer:
        raise TypeError(_prefixed(message, f"Expected an integer type, but found {dtype.name}"))


def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> Any:
    """The one float dtype of the tensors and `dtype`, or float32 if there are none."""
    found = {x.dtype.base_dtype for x in tensors or () if x is not None} | ({dtype} - {None})
    if len(found) > 1 or not all(each.is_floating for each in found):
        raise ValueError(f"Expected one float dtype, but got {sorted(x.name for x in found)}")
    return found.pop() if found else dtypes.float32


def assert_proper_iterable(values: Any) -> None:
    """Raises TypeError unless this is a collection, other than a tensor, an array or a string."""
    if isinstance(values, Tensor | np.ndarray | str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"Expected a collection of values, not a {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether this is a tensor of numbers."""
    if not isinstance(tensor, Tensor):
        return False
    dtype = tensor.dtype
    return dtype.is_floating or dtype.is_integer or dtype.is_complex or dtype.is_quantized
