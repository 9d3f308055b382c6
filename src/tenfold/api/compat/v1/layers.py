"""`tf.compat.v1.layers`. The variables have the names that old checkpoints use."""

import math as _math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as _np

import tenfold as _tf
from tenfold.api._wrappers import named as _named
from tenfold.api.compat.v1 import graphs as _graphs
from tenfold.api.compat.v1.templates import Scoped as _Scoped
from tenfold.api.compat.v1.variables import get_variable as _get_variable

_KEYS = _graphs.GraphKeys


@dataclass(eq=False, kw_only=True)
class _Layer(_Scoped):
    _kind: ClassVar[str]
    trainable: bool = True
    name: Any = None
    dtype: Any = None
    activity_regularizer: Any = None
    _reuse: Any = None

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        base = self.name or self._kind
        with self._entered(scope or (base if self._reuse else None), base, self._reuse):
            y = self.call(_tf.convert_to_tensor(inputs), *args, **kwargs)
            if self.activity_regularizer is not None and not _tf.executing_eagerly():
                loss = self.activity_regularizer(y)
                loss /= _tf.cast(_tf.shape(y)[0], loss.dtype)
                _graphs.add_to_collection(_KEYS.REGULARIZATION_LOSSES, loss)
        return y

    apply = __call__

    def call(self, x: Any, /) -> Any:
        raise NotImplementedError

    def _weight(self, role: str, shape: Any, x: Any, trainable: bool = True, name: str = "") -> Any:
        """The variable that the fields named `role_initializer` and the like describe."""
        if None in shape:
            raise ValueError(f"{self._kind} must know its input's channels, but got {x.shape}")
        kinds = "initializer", "regularizer", "constraint"
        options: dict[str, Any] = {kind: getattr(self, f"{role}_{kind}", None) for kind in kinds}
        trainable = trainable and self.trainable
        variable = _get_variable(name or role, shape, x.dtype, trainable=trainable, **options)
        setattr(self, name or role, variable)
        return variable


@dataclass(eq=False, kw_only=True)
class _Affine(_Layer):
    kernel_initializer: Any = None
    bias_initializer: Any = _tf.zeros_initializer
    kernel_regularizer: Any = None
    bias_regularizer: Any = None
    kernel_constraint: Any = None
    bias_constraint: Any = None

    def _finished(self, y: Any, width: int, use_bias: bool, activation: Any) -> Any:
        y = _tf.nn.bias_add(y, self._weight("bias", [width], y)) if use_bias else y
        if activation in (None, "linear"):
            return y
        return (getattr(_tf.nn, activation) if isinstance(activation, str) else activation)(y)


@dataclass(eq=False)
class _Dense(_Affine):
    """`activation(inputs @ kernel + bias)`, on the last axis."""

    units: int
    activation: Any = None
    use_bias: bool = True

    def call(self, x: Any) -> Any:
        kernel = self._weight("kernel", [x.shape[-1], width := int(self.units)], x)
        y = _tf.matmul(x, kernel) if x.shape.rank == 2 else _tf.tensordot(x, kernel, 1)
        return self._finished(y, width, self.use_bias, self.activation)


class _Windowed:
    _rank: ClassVar[int]

    def _each(self, sizes: Any) -> list[int]:
        return _np.broadcast_to(sizes, self._rank).tolist()

    def _last(self, function: Any, x: Any, data_format: str) -> Any:
        """Applies a function that wants the channels last."""
        if data_format == "channels_last":
            return function(x)
        if data_format != "channels_first":
            raise ValueError(f"data_format is channels_last or channels_first, not {data_format!r}")
        y = function(_tf.transpose(x, [0, *range(2, self._rank + 2), 1]))
        return _tf.transpose(y, [0, self._rank + 1, *range(1, self._rank + 1)])


@dataclass(eq=False)
class _Convolution(_Affine, _Windowed):
    """A convolution with a bias and an activation."""

    filters: int
    kernel_size: Any
    strides: Any = 1
    padding: str = "valid"
    data_format: str = "channels_last"
    dilation_rate: Any = 1
    activation: Any = None
    use_bias: bool = True

    def call(self, x: Any) -> Any:
        def whole(x: Any) -> Any:
            y = self._convolved(x, self._each(self.kernel_size), self._each(self.strides))
            return self._finished(y, int(self.filters), self.use_bias, self.activation)

        return self._last(whole, x, self.data_format)

    def _convolved(self, x: Any, window: list[int], strides: list[int]) -> Any:
        kernel = self._weight("kernel", [*window, x.shape[-1], self.filters], x)
        padding, rates = self.padding.upper(), self._each(self.dilation_rate)
        if padding == "CAUSAL" and self._rank == 1:
            x, padding = _tf.pad(x, [[0, 0], [rates[0] * (window[0] - 1), 0], [0, 0]]), "VALID"
        return _tf.nn.convolution(x, kernel, strides, padding, dilations=rates)


@dataclass(eq=False)
class _Transposed(_Convolution):
    """The transpose of a convolution, with a bias and an activation."""

    _: KW_ONLY
    dilation_rate: Any = 1

    def _convolved(self, x: Any, window: list[int], strides: list[int]) -> Any:
        kernel = self._weight("kernel", [*window, self.filters, x.shape[-1]], x)
        padding, rates = self.padding.upper(), self._each(self.dilation_rate)
        sizes = [_tf.shape(x)[n] if size is None else size for n, size in enumerate(x.shape)]
        for n, (size, step, rate) in enumerate(zip(window, strides, rates, strict=True), 1):
            sizes[n] = sizes[n] * step + max((size - 1) * rate + 1 - step, 0) * (padding == "VALID")
        sizes[-1] = int(self.filters)
        y = _tf.nn.conv_transpose(x, kernel, sizes, strides, padding, dilations=rates)
        y.set_shape([size if isinstance(size, int) else None for size in sizes])
        return y


@dataclass(eq=False, kw_only=True)
class _Separable(_Convolution):
    """A convolution of each channel alone, then one that mixes them."""

    depth_multiplier: int = 1
    activation: Any = None
    use_bias: bool = True
    depthwise_initializer: Any = None
    pointwise_initializer: Any = None
    depthwise_regularizer: Any = None
    pointwise_regularizer: Any = None
    depthwise_constraint: Any = None
    pointwise_constraint: Any = None

    def _convolved(self, x: Any, window: list[int], strides: list[int]) -> Any:
        shape = [*window, x.shape[-1], self.depth_multiplier]
        each = self._weight("depthwise", shape, x, name="depthwise_kernel")
        shape = [*self._each(1), _math.prod(shape[-2:]), self.filters]
        mixing = self._weight("pointwise", shape, x, name="pointwise_kernel")
        rates = self._each(self.dilation_rate)
        if self._rank == 1:
            x, each, mixing = x[:, None], each[None], mixing[None]
            strides, rates = strides * 2, [1, *rates]
        padding = self.padding.upper()
        y = _tf.nn.separable_conv2d(x, each, mixing, [1, *strides, 1], padding, dilations=rates)
        return y[:, 0] if self._rank == 1 else y


@dataclass(eq=False)
class _Pooling(_Layer, _Windowed):
    """The largest or the mean value of each window."""

    pool_size: Any
    strides: Any
    padding: str = "valid"
    data_format: str = "channels_last"

    def call(self, x: Any) -> Any:
        pool = _tf.nn.max_pool if self._kind.startswith("max") else _tf.nn.avg_pool
        options = self._each(self.pool_size), self._each(self.strides), self.padding.upper()
        return self._last(lambda x: pool(x, *options), x, self.data_format)


def _by_mode(training: Any, when_training: Any, otherwise: Any) -> Any:
    if _tf.is_tensor(training):
        return _tf.cond(_tf.cast(training, _tf.bool), when_training, otherwise)
    return when_training() if training else otherwise()


@dataclass(eq=False)
class _Dropout(_Layer):
    """In training, zeroes each element with the probability `rate` and scales the others up."""

    rate: Any = 0.5
    noise_shape: Any = None
    seed: int | None = None

    def call(self, x: Any, training: Any = False) -> Any:
        options = self.rate, self.noise_shape, self.seed
        return _by_mode(training, lambda: _tf.nn.dropout(x, *options), lambda: _tf.identity(x))


@dataclass(eq=False, kw_only=True)
class _Flatten(_Layer):
    """Joins all the axes but the first, with the channels last."""

    data_format: str = "channels_last"

    def call(self, x: Any) -> Any:
        if self.data_format == "channels_first" and x.shape.rank > 2:
            x = _tf.transpose(x, [0, *range(2, x.shape.rank), 1])
        width = x.shape[1:].num_elements()
        return _tf.reshape(x, [_tf.shape(x)[0], -1] if width is None else [-1, width])


@dataclass(eq=False)
class _BatchNormalization(_Layer):
    """Normalizes by the batch's moments in training, and otherwise by their moving averages.

    In a graph, the ops that move the averages join the collection `UPDATE_OPS`.
    """

    axis: Any = -1
    momentum: Any = 0.99
    epsilon: float = 1e-3
    center: bool = True
    scale: bool = True
    _: KW_ONLY
    beta_initializer: Any = _tf.zeros_initializer
    gamma_initializer: Any = _tf.ones_initializer
    moving_mean_initializer: Any = _tf.zeros_initializer
    moving_variance_initializer: Any = _tf.ones_initializer
    beta_regularizer: Any = None
    gamma_regularizer: Any = None
    beta_constraint: Any = None
    gamma_constraint: Any = None
    fused: bool | None = None

    def call(self, inputs: Any, training: Any = False) -> Any:
        x = _tf.cast(inputs, _tf.float32) if inputs.dtype.size == 2 else inputs
        kept = [axis % x.shape.rank for axis in _np.ravel(self.axis).tolist()]
        others = [axis for axis in range(x.shape.rank) if axis not in kept]
        spread = [1 if axis in others else size for axis, size in enumerate(x.shape)]
        shape = spread if kept[1:] else [x.shape[kept[0]]]
        gamma = self._weight("gamma", shape, x) if self.scale else None
        beta = self._weight("beta", shape, x) if self.center else None
        averages = [
            self._weight(f"moving_{kind}", shape, x, False) for kind in ("mean", "variance")
        ]
        # TensorFlow's fused kernel bounds epsilon, and averages the unbiased variance.
        is_fused = self.fused is not False and x.shape.rank == 4 and kept in ([1], [3])
        is_fused &= x.dtype == _tf.float32

        def measured() -> list[Any]:
            mean, variance = _tf.nn.moments(x, others, keepdims=True)
            mean, variance = _tf.reshape(mean, shape), _tf.reshape(variance, shape)
            count = _tf.cast(_tf.size(x) // _math.prod(shape), x.dtype)
            return [
                mean,
                variance,
                variance * (count / _tf.maximum(count - 1, 1) if is_fused else 1),
            ]

        def remembered() -> list[Any]:
            return [_tf.identity(averages[n]) for n in (0, 1, 1)]

        mean, variance, to_average = _by_mode(training, measured, remembered)
        if self.trainable and (_tf.is_tensor(training) or training):
            for average, latest in zip(averages, (mean, to_average), strict=True):
                update = average.assign_sub(
                    (average - latest) * (1 - self.momentum), read_value=False
                )
                if not _tf.executing_eagerly():
                    _graphs.add_to_collection(_KEYS.UPDATE_OPS, update)
        mean, variance, beta, gamma = (
            v if v is None else _tf.reshape(v, spread) for v in (mean, variance, beta, gamma)
        )
        epsilon = max(self.epsilon, 1.001e-5) if is_fused else self.epsilon
        y = _tf.nn.batch_normalization(x, mean, variance, beta, gamma, epsilon)
        return _tf.cast(y, inputs.dtype)


def _offer(base: type, class_name: str, kind: str, rank: int = 0) -> None:
    """Defines a layer's class, and the function that makes one and calls it."""
    layer = type(class_name, (base,), {"_kind": kind, "_rank": rank, "__doc__": base.__doc__})

    def function(
        inputs: Any, *args: Any, name: Any = None, reuse: Any = None, **kwargs: Any
    ) -> Any:
        mode = {"training": kwargs.pop("training")} if "training" in kwargs else {}
        return layer(*args, _reuse=reuse, **kwargs)(inputs, scope=name, **mode)

    globals().update({class_name: layer, kind: _named(function, kind, base.__doc__ or "")})


_offer(_Dense, "Dense", "dense")
_offer(_Dropout, "Dropout", "dropout")
_offer(_Flatten, "Flatten", "flatten")
_offer(_BatchNormalization, "BatchNormalization", "batch_normalization")
for _n in 1, 2, 3:
    _offer(_Convolution, f"Conv{_n}D", f"conv{_n}d", _n)
    _offer(_Pooling, f"MaxPooling{_n}D", f"max_pooling{_n}d", _n)
    _offer(_Pooling, f"AveragePooling{_n}D", f"average_pooling{_n}d", _n)
for _n in 1, 2:
    _offer(_Separable, f"SeparableConv{_n}D", f"separable_conv{_n}d", _n)
    _offer(_Transposed, f"Conv{_n + 1}DTranspose", f"conv{_n + 1}d_transpose", _n + 1)
