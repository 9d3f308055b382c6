"""The common functions of `tf.experimental.numpy`, which take NumPy's arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._wrappers import named
from tenfold.base.frames import asked_by_program
from tenfold.core.tensor import Tensor, TensorLike, to_tensor

Function = Callable[..., Any]
FUNCTIONS: dict[str, Function] = {}


def _define(name: str, function: Function) -> None:
    FUNCTIONS[name] = named(function, name, f"NumPy's `{name}`, on tensors.")


def _offer(function: Function) -> Function:
    _define(function.__name__.removeprefix("_"), function)
    return function


def as_array(value: Any) -> Any:
    has_tensors = any(isinstance(x, TensorLike) for x in tf.nest.flatten(value))
    return to_tensor(value if has_tensors else np.asarray(value))


def promoted(values: Sequence[Any]) -> list[Tensor]:
    tensors = list(map(as_array, values))
    kinds = [
        value if type(value) in (bool, int, float) else tensor.dtype.numpy
        for value, tensor in zip(values, tensors, strict=True)
    ]
    return [tf.cast(tensor, np.result_type(*kinds)) for tensor in tensors]


def _floats(x: Any) -> Any:
    return x if x.dtype.is_floating or x.dtype.is_complex else tf.cast(x, tf.float64)


def _truths(x: Any) -> Any:
    return tf.cast(x, tf.bool)


def _widened(x: Any) -> Any:
    """Sums of small integers and of booleans are 64 bits wide."""
    if x.dtype.is_bool or x.dtype.is_integer:
        return tf.cast(x, tf.uint64 if x.dtype.is_unsigned else tf.int64)
    return x


def _same(x: Any) -> Any:
    return x


def _elementwise(path: str, prepare: Function) -> Function:
    return lambda *xs: attrgetter(path)(tf.math)(*map(prepare, promoted(xs)))


def _reduction(path: str, prepare: Function) -> Function:
    def reduce(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = None
    ) -> Any:
        if out is not None:  # `np.sum(x)` calls `x.sum(out=None)`
            raise ValueError("a tensor cannot be written to `out`")
        x = prepare(as_array(a)) if dtype is None else _asarray(a, dtype)
        return getattr(tf.math, path)(x, axis, keepdims=bool(keepdims))

    def total(a: Any, axis: Any = None, dtype: Any = None, keepdims: Any = None, **out: Any) -> Any:
        return reduce(a, axis, dtype, keepdims=keepdims, **out)

    def in_own_dtype(a: Any, axis: Any = None, keepdims: Any = None, **options: Any) -> Any:
        return reduce(a, axis, keepdims=keepdims, **options)

    forms: dict[str, Function] = {"reduce_mean": reduce, "reduce_sum": total, "reduce_prod": total}
    return forms.get(path, in_own_dtype)


# In each table a name is NumPy's, and after any "=" that of `tf.math`.
_ELEMENTWISE = {
    _same: """abs absolute=abs add conj conjugate=conj equal floor_divide=floordiv greater
    greater_equal imag less less_equal maximum minimum mod remainder=mod multiply negative not_equal
    power=pow real sign square subtract""",
    _floats: """arccos=acos arccosh=acosh arcsin=asin arcsinh=asinh arctan=atan arctan2=atan2
    arctanh=atanh ceil cos cosh divide exp expm1 floor isfinite=is_finite isinf=is_inf isnan=is_nan
    log log1p reciprocal sin sinh sqrt tan tanh true_divide=divide""",
    _truths: "logical_and logical_not logical_or logical_xor",
}
_REDUCTIONS = {
    _widened: "sum=reduce_sum prod=reduce_prod",
    _floats: "mean=reduce_mean std=reduce_std",
    _same: "max=reduce_max min=reduce_min",
    _truths: "all=reduce_all any=reduce_any",
}
for _make, _table in (_elementwise, _ELEMENTWISE), (_reduction, _REDUCTIONS):
    for _prepare, _names in _table.items():
        for _entry in _names.split():
            _define(_entry.partition("=")[0], _make(_entry.rpartition("=")[2], _prepare))


def _asarray(a: Any, dtype: Any = None) -> Any:
    x = as_array(a)
    return x if dtype is None else tf.cast(x, _dtype(dtype))


def _dtype(dtype: Any) -> Any:
    return dtype if isinstance(dtype, tf.DType) else tf.as_dtype(np.dtype(dtype))


def listed(sizes: Any) -> Any:
    return sizes if tf.nest.is_nested(sizes) or as_array(sizes).shape.rank else [sizes]


def _flat_unless(axis: Any, a: Any) -> tuple[Any, Any]:
    """Without an axis, NumPy works on the flattened array."""
    return (tf.reshape(as_array(a), [-1]), 0) if axis is None else (as_array(a), axis)


@_offer
def _array(val: Any, dtype: Any = None, copy: bool = True, ndmin: int = 0) -> Any:
    x = _asarray(val, dtype)
    return x[(None,) * (ndmin - len(x.shape))] if ndmin and ndmin > len(x.shape) else x


@_offer
def _var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: int = 0,
    keepdims: Any = None,
) -> Any:
    x = _floats(as_array(a if dtype is None else promoted([a, tf.zeros([], _dtype(dtype))])[0]))
    squares = tf.square(tf.abs(x - tf.reduce_mean(x, axis, keepdims=True)))
    total = FUNCTIONS["sum"](squares, axis, keepdims=keepdims, out=out)
    count = tf.size(x) // tf.maximum(tf.size(total), 1)
    return _asarray(total / tf.cast(count - ddof, total.dtype), dtype)


def _with_out(name: str) -> Function:
    return lambda a, axis=None, out=None, keepdims=None: FUNCTIONS[name](a, axis, keepdims, out=out)


@_offer
def _full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return tf.broadcast_to(_asarray(fill_value, dtype), listed(shape))


@_offer
def _arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    bounds = (0, start, step) if stop is None else (start, stop, step)
    return _asarray(tf.range(*promoted(bounds)), dtype)


@_offer
def _linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = None
) -> Any:
    first, last = map(_floats, promoted([start, stop]))
    points = tf.linspace(first, last, num + (not endpoint))
    return _asarray(points[:num], dtype)


@_offer
def _dot(a: Any, b: Any) -> Any:
    a, b = promoted([a, b])
    if 0 in (len(a.shape), len(b.shape)):
        return a * b
    return tf.tensordot(a, b, [[-1], [-min(len(b.shape), 2)]])


@_offer
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = promoted([a, b])
    return tf.tensordot(a, b, axes)


@_offer
def _matmul(x1: Any, x2: Any) -> Any:
    a, b = promoted([x1, x2])
    return _dot(a, b) if 1 in (len(a.shape), len(b.shape)) else tf.matmul(a, b)


@_offer
def _moveaxis(a: Any, source: Any, destination: Any) -> Any:
    x = as_array(a)
    numbered = np.broadcast_to(0, range(len(x.shape)))
    return tf.transpose(x, np.moveaxis(numbered, source, destination).shape)


@_offer
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(len((x := as_array(a)).shape)))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return tf.transpose(x, order)


@_offer
def _take(a: Any, indices: Any, axis: Any = None) -> Any:
    """Indices are clipped, as they are in TensorFlow."""
    (x, axis), indices = _flat_unless(axis, a), as_array(indices)
    last = tf.shape(x, indices.dtype)[axis] - 1
    return tf.gather(x, tf.clip_by_value(indices, 0, last), axis=axis)


@_offer
def _take_along_axis(arr: Any, indices: Any, axis: Any) -> Any:
    (x, axis), indices = _flat_unless(axis, arr), as_array(indices)
    pair = [_swapaxes(each, axis, -1) for each in (x, indices)]
    batch = tf.broadcast_dynamic_shape(*(tf.shape(each)[:-1] for each in pair))
    x, indices = (tf.broadcast_to(y, tf.concat([batch, tf.shape(y)[-1:]], 0)) for y in pair)
    indices = tf.where(indices < 0, indices + tf.shape(x, indices.dtype)[-1], indices)
    return _swapaxes(tf.gather(x, indices, batch_dims=len(pair[0].shape) - 1), axis, -1)


@_offer
def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    holds = _truths(as_array(condition))
    if x is None and y is None:
        return tf.unstack(tf.where(holds), len(holds.shape), 1)
    return tf.where(holds, *promoted([x, y]))


@_offer
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    x = as_array(a) if a_min is None else tf.maximum(*promoted([a, a_min]))
    return x if a_max is None else tf.minimum(*promoted([x, a_max]))


@_offer
def _isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    a, b = map(_floats, promoted([a, b]))
    close = (tf.abs(a - b) <= atol + rtol * tf.abs(b)) & tf.math.is_finite(tf.abs(b)) | (a == b)
    return close | (a != a) & (b != b) if equal_nan else close


@_offer
def _sinc(x: Any) -> Any:
    x = _floats(as_array(x))
    angle = tf.where(x == 0, tf.ones_like(x), x * np.pi)  # so that the gradient at 0 is not NaN
    return tf.where(x == 0, angle, tf.sin(angle) / angle)


@_offer
def _split(ary: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if isinstance(indices_or_sections, int):
        return tf.split(as_array(ary), indices_or_sections, axis)
    before = (slice(None),) * (axis % len((x := as_array(ary)).shape))
    ends = [None, *indices_or_sections, None]
    return [x[(*before, slice(*ends[i : i + 2]))] for i in range(len(ends) - 1)]


@_offer
def _finfo(dtype: Any) -> Any:
    import ml_dtypes

    return ml_dtypes.finfo(tf.as_dtype(dtype).numpy)


@_offer
def _select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Any:
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(f"there are {len(condlist)} conditions for {len(choicelist)} choices")
    result, *choices = promoted([default, *choicelist])
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = tf.where(_truths(as_array(condition)), choice, result)
    return result


def _along(function: Function, prepare: Function = _same) -> Function:
    def call(a: Any, axis: Any = None) -> Any:
        x, axis = _flat_unless(axis, a)
        return function(prepare(x), axis)

    return call


def _at_least(rank: int, arrays: Any) -> list[Any]:
    return [_array(x, ndmin=rank) for x in promoted(arrays)]


_SHORT: dict[str, Function] = {
    "asarray": lambda a, dtype=None: _asarray(a, dtype),
    "copy": lambda a: tf.identity(as_array(a)),
    "zeros": lambda shape, dtype=float: tf.zeros(listed(shape), _dtype(dtype)),
    "ones": lambda shape, dtype=float: tf.ones(listed(shape), _dtype(dtype)),
    "zeros_like": lambda a, dtype=None: tf.zeros_like(_asarray(a, dtype)),
    "ones_like": lambda a, dtype=None: tf.ones_like(_asarray(a, dtype)),
    "eye": lambda N, M=None, *, dtype=float: tf.eye(N, M, dtype=_dtype(dtype)),
    "reshape": lambda a, newshape: tf.reshape(as_array(a), listed(newshape)),
    "ravel": lambda a: tf.reshape(as_array(a), [-1]),
    "transpose": lambda a, axes=None: tf.transpose(as_array(a), axes),
    "expand_dims": lambda a, axis: tf.expand_dims(as_array(a), axis),
    "squeeze": lambda a, axis=None: tf.squeeze(as_array(a), axis),
    "broadcast_to": lambda array, shape: _full(shape, array),
    "concatenate": lambda arys, axis=0: tf.concat(promoted(arys), axis),
    "stack": lambda arrays, axis=0: tf.stack(promoted(arrays), axis),
    "vstack": lambda tup: tf.concat(_at_least(2, tup), 0),
    "hstack": lambda tup: tf.concat(xs := _at_least(1, tup), int(len(xs[0].shape) > 1)),
    "repeat": lambda a, repeats, axis=None: tf.repeat(as_array(a), repeats, axis),
    "sort": lambda a, axis=-1: tf.sort(*_flat_unless(axis, a)),
    "argsort": lambda a, axis=-1: tf.cast(
        tf.argsort(*_flat_unless(axis, a), stable=True), tf.int64
    ),
    "amax": _with_out("max"),
    "amin": _with_out("min"),
    "argmax": _along(tf.argmax),
    "argmin": _along(tf.argmin),
    "cumsum": _along(tf.cumsum, _widened),
    "cumprod": _along(tf.math.cumprod, _widened),
    "outer": lambda a, b: _tensordot(*(tf.reshape(x, [-1]) for x in promoted([a, b])), axes=0),
    "einsum": lambda subscripts, *operands: tf.einsum(subscripts, *promoted(operands)),
    "log2": lambda x: tf.math.log(_floats(as_array(x))) / float(np.log(2)),
    "log10": lambda x: tf.math.log(_floats(as_array(x))) / float(np.log(10)),
    "angle": lambda z: tf.math.angle(_floats(as_array(z))),
    "deg2rad": lambda x: _floats(as_array(x)) * (np.pi / 180),
    "rad2deg": lambda x: _floats(as_array(x)) * (180 / np.pi),
    "allclose": lambda *args, **kwargs: tf.reduce_all(_isclose(*args, **kwargs)),
}
for _entry, _function in _SHORT.items():
    _define(_entry, _function)

_METHODS = "argmax argmin clip max mean min ravel sum transpose"
_OPERATORS = "add sub mul truediv floordiv mod pow matmul"


def _promoting(method: Function) -> Function:
    def operate(x: Any, y: Any) -> Any:
        is_number = tf.is_tensor(y) or isinstance(
            y, int | float | complex | np.ndarray | np.generic
        )
        is_dense = is_number and not isinstance(y, tf.RaggedTensor | tf.SparseTensor)
        if is_dense and x.dtype != tf.string and asked_by_program():
            x, y = promoted([x, y])
        return method(x, y)

    return operate


def _enable_numpy_behavior(prefer_float32: bool = False) -> None:
    """Gives tensors NumPy's common methods, and has their operators promote dtypes."""
    if prefer_float32:
        raise NotImplementedError("Tenfold's NumPy behaviour has no `prefer_float32`")
    if hasattr(tf.Tensor, "astype"):
        return
    methods: dict[str, Any] = {name: FUNCTIONS[name] for name in _METHODS.split()} | {
        "T": property(FUNCTIONS["transpose"]),
        "astype": _asarray,
        "reshape": lambda x, *sizes: FUNCTIONS["reshape"](x, sizes if sizes[1:] else sizes[0]),
        "tolist": lambda x: x.numpy().tolist(),
    }
    for name, method in methods.items():
        setattr(tf.Tensor, name, method)
    names = [side + name for name in _OPERATORS.split() for side in ("", "r")]
    for kind in tf.Tensor, *tf.Tensor.__subclasses__():
        for name in {f"__{x}__" for x in [*names, "lt", "le", "gt", "ge"]} & vars(kind).keys():
            setattr(kind, name, _promoting(vars(kind)[name]))


FUNCTIONS["experimental_enable_numpy_behavior"] = _enable_numpy_behavior
