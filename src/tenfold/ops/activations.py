"""Activation functions, and the ops that carry gradients back through them."""

from collections.abc import Callable
from functools import partial

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import FLOATS, INEXACT, REALS, Attr
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._elementwise import check_same_shape, rounded_once, unary
from tenfold.ops._gradients import (
    Gradients,
    Rule,
    Tensor,
    conj,
    each,
    settings,
    where,
)
from tenfold.prims import Value

_SELU_SCALE = 1.0507009873554805
_SELU_DEPTH = 1.7580993408473768  # the scale times alpha

unary("Sigmoid", INEXACT)(rounded_once(p.logistic))
unary("Tanh", INEXACT)(p.tanh)


@op("Relu", "features: T -> activations: T", T=REALS)
def relu(features: Value) -> Value:
    return p.maximum(features, 0)


@op("Relu6", "features: T -> activations: T", T=REALS)
def relu6(features: Value) -> Value:
    return p.clamp(features, 0, 6)


@op("LeakyRelu", "features: T -> activations: T", T=FLOATS.default(dtypes.float32), alpha=0.2)
def leaky_relu(features: Value, *, alpha: float) -> Value:
    return p.select(features > 0, features, features * alpha)


@op("Elu", "features: T -> activations: T", T=FLOATS)
def elu(features: Value) -> Value:
    return p.select(features < 0, p.expm1(features), features)


@op("Selu", "features: T -> activations: T", T=FLOATS)
@rounded_once
def selu(features: Value) -> Value:
    return p.select(features < 0, p.expm1(features) * _SELU_DEPTH, features * _SELU_SCALE)


@op("Softplus", "features: T -> activations: T", T=FLOATS)
@rounded_once
def softplus(features: Value) -> Value:
    return p.maximum(features, 0) + p.log1p(p.exp(-abs(features)))


@op("Softsign", "features: T -> activations: T", T=FLOATS)
@rounded_once
def softsign(features: Value) -> Value:
    return features / (abs(features) + 1)


def _below_peak(logits: Value) -> Value:
    wide = p.widened(logits)
    return wide - p.reduce(p.maximum, wide, -1, keep=True)


@op("Softmax", "logits: T -> softmax: T", T=FLOATS)
def softmax(logits: Value) -> Value:
    weights = p.exp(_below_peak(logits))
    return p.convert(weights * (1 / p.total(weights, -1, keep=True)), logits.dtype)


@op("LogSoftmax", "logits: T -> logsoftmax: T", T=FLOATS)
def log_softmax(logits: Value) -> Value:
    shifted = _below_peak(logits)
    return p.convert(shifted - p.log(p.total(p.exp(shifted), -1, keep=True)), logits.dtype)


def _backward(rule: Callable[[Value, Value], Value], gradients: Value, x: Value) -> Value:
    check_same_shape(gradients, x)
    return rounded_once(rule)(gradients, x)


def _declare_backward(name: str, of: str, T: Attr, rule: Callable[[Value, Value], Value]) -> None:
    op(name, f"gradients: T, {of}: T -> backprops: T", shaped="* * -> *", T=T)(
        partial(_backward, rule)
    )


def _masked(gradients: Value, passes: Value) -> Value:
    # A product, as in TensorFlow: a gradient that is not finite gives NaN where it is blocked.
    return gradients * p.convert(passes, gradients.dtype)


def _selu_backward(gradients: Value, outputs: Value) -> Value:
    return gradients * p.select(outputs >= 0, _SELU_SCALE, outputs + _SELU_DEPTH)


_declare_backward("ReluGrad", "features", REALS, lambda g, x: _masked(g, x > 0))
_declare_backward("Relu6Grad", "features", REALS, lambda g, x: _masked(g, (x > 0) & (x < 6)))
_declare_backward("EluGrad", "outputs", FLOATS, lambda g, y: p.select(y < 0, g * (y + 1), g))
_declare_backward("SeluGrad", "outputs", FLOATS, _selu_backward)
_declare_backward("SoftplusGrad", "features", FLOATS, lambda g, x: g * p.logistic(x))
_declare_backward("SoftsignGrad", "features", FLOATS, lambda g, x: g / (abs(x) + 1) / (abs(x) + 1))


@op(
    "LeakyReluGrad",
    "gradients: T, features: T -> backprops: T",
    T=FLOATS.default(dtypes.float32),
    alpha=0.2,
)
def leaky_relu_backward(gradients: Value, features: Value, *, alpha: float) -> Value:
    check_same_shape(gradients, features)
    return p.select(features > 0, gradients, gradients * alpha)


gradient("Sigmoid")(lambda call, g: ops.SigmoidGrad(conj(call.outputs[0]), g))
gradient("Tanh")(lambda call, g: ops.TanhGrad(conj(call.outputs[0]), g))
gradient("Relu")(lambda call, g: ops.ReluGrad(g, call.outputs[0]))
gradient("Relu6")(lambda call, g: ops.Relu6Grad(g, call.outputs[0]))
# From the input, since the output has lost the slope where it is close to its floor.
gradient("Elu")(lambda call, g: g * ops.Exp(ops.Minimum(call.inputs[0], 0)))
gradient("Softplus")(lambda call, g: ops.SoftplusGrad(g, call.inputs[0]))
gradient("Softsign")(lambda call, g: ops.SoftsignGrad(g, call.inputs[0]))
gradient("LeakyRelu")(lambda call, g: ops.LeakyReluGrad(g, call.inputs[0], **settings(call)))


@gradient("Selu")
def _selu_gradient(call: Call, g: Tensor) -> Tensor:
    (x,) = call.inputs
    return g * ops.SelectV2(x >= 0, _SELU_SCALE, ops.Exp(ops.Minimum(x, 0)) * _SELU_DEPTH)


@gradient("Softmax")
def _softmax_gradient(call: Call, g: Tensor) -> Tensor:
    (y,) = call.outputs
    return (g - ops.Sum(g * y, -1, keep_dims=True)) * y


@gradient("LogSoftmax")
def _log_softmax_gradient(call: Call, g: Tensor) -> Tensor:
    return g - ops.Sum(g, -1, keep_dims=True) * ops.Exp(call.outputs[0])


def _second_order(name: str, to_features: Rule = lambda g, first, x: ops.ZerosLike(x)) -> None:
    @gradient(name)
    def rule(call: Call, g: Tensor) -> Gradients:
        first, x = call.inputs
        return each(
            call,
            lambda: getattr(ops, name)(g, x, **settings(call)),
            lambda: to_features(g, first, x),
        )


_second_order("ReluGrad")
_second_order("Relu6Grad")
_second_order("LeakyReluGrad")
_second_order("EluGrad", lambda g, first, y: where(y < 0, g * first))
_second_order("SeluGrad", lambda g, first, y: where(y < 0, g * first))
_second_order("SoftplusGrad", lambda g, first, x: g * first / (ops.Exp(-x) + 2 + ops.Exp(x)))
_second_order("SoftsignGrad", lambda g, first, x: g * first * -2 * ops.Sign(x) / (abs(x) + 1) ** 3)
