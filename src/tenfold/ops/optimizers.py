"""Optimizer steps. A rule gives the new values of its variables, and makes up to four ops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tenfold import prims as p
from tenfold.core.attributes import INDEX, INEXACT
from tenfold.core.registry import op
from tenfold.ops._operands import require_shape
from tenfold.ops._updates import checked, require_rows, update_rows
from tenfold.prims import ShapeError, Value

Values = Sequence[Value]
Rule = Callable[..., Values]

_FLAGS = ("use_nesterov", "update_slots", "multiply_linear_by_lr")
_OPERAND_TYPES = {"indices": "Tindices", "global_step": "int64"}


@dataclass(frozen=True)
class _Form:
    """`rule` takes the variables' values, the gradient, the scalars in order, then its flag."""

    rule: Rule
    variables: list[str]
    operands: list[str]
    is_reference: bool

    def stepped(self, olds: Values, operands: Values, flags: Sequence[bool]) -> Values:
        scalars = dict(zip(self.operands, operands, strict=True))
        grad = scalars.pop("grad" if "grad" in scalars else "delta")
        indices = scalars.pop("indices", None)
        shape = olds[0].shape
        needed = dict.fromkeys(self.variables, shape) | dict.fromkeys(scalars, ())
        needed["grad"] = shape if indices is None else (indices.size, *shape[1:])
        for (name, wanted), x in zip(needed.items(), [*olds, *scalars.values(), grad], strict=True):
            require_shape(x, wanted, name)

        def rule(*rows: Value) -> Values:
            return self.rule(*rows, grad, *scalars.values(), *flags)

        if indices is None:
            return rule(*olds)
        if indices.rank != 1:
            raise ShapeError(f"indices must be a vector, but has shape {list(indices.shape)}")
        require_rows(olds[0], indices)
        return update_rows(rule, olds, indices)


def _step(
    form: _Form, *inputs: Any, use_nesterov: Any, update_slots: Any, multiply_linear_by_lr: Any
) -> Any:
    flags = [x for x in (use_nesterov, update_slots, multiply_linear_by_lr) if x is not None]
    cells = [checked(variable) for variable in inputs[: len(form.variables)]]
    news = form.stepped([cell.read() for cell in cells], inputs[len(cells) :], flags)
    for cell, new in zip(cells, news, strict=True):
        cell.write(new)
    return cells[0] if form.is_reference else None


def _optimizer(
    name: str, variables: str, dense: str, sparse: str = "", references: bool = True, **flag: bool
) -> Callable[[Rule], Rule]:
    """Declares Apply`name` on the operands `dense`, SparseApply`name`, and their resource forms."""
    absent = {key: None for key in _FLAGS if key not in flag}

    def declare(rule: Rule, prefix: str, operands: list[str], is_reference: bool) -> None:
        arguments = [f"{x}: {'ref T' if is_reference else 'resource'}" for x in variables.split()]
        arguments += [f"{x}: {_OPERAND_TYPES.get(x, 'T')}" for x in operands]
        op(
            f"{'' if is_reference else 'Resource'}{prefix}{name}",
            f"{', '.join(arguments)} -> {'out: ref T' if is_reference else ''}",
            T=INEXACT,
            use_locking=False,
            stateful=True,
            **flag,
            **({"Tindices": INDEX} if "indices" in operands else {}),
        )(partial(_step, _Form(rule, variables.split(), operands, is_reference), **absent))

    def register(rule: Rule) -> Rule:
        for is_reference in (False, True) if references else (False,):
            declare(rule, "Apply", dense.split(), is_reference)
            if sparse:
                declare(rule, "SparseApply", sparse.split(), is_reference)
        return rule

    return register


def _toward(average: Value, sample: Value, decay: Value) -> Value:
    return average + (sample - average) * (1 - decay)


def _shrunk(x: Value, amount: Value) -> Value:
    """`x` moved toward zero by `amount`, and no further."""
    return x - p.clamp(x, -amount, amount)


@_optimizer("GradientDescent", "var", "alpha delta")
def gradient_descent(var: Value, grad: Value, lr: Value) -> Values:
    return [var - grad * lr]


@_optimizer("ProximalGradientDescent", "var", "alpha l1 l2 delta", "alpha l1 l2 grad indices")
def proximal_descent(var: Value, grad: Value, lr: Value, l1: Value, l2: Value) -> Values:
    return [_shrunk(var - grad * lr, lr * p.maximum(l1, 0)) / (1 + l2 * lr)]


_MOMENTUM = "var accum", "lr grad momentum", "lr grad indices momentum"


@_optimizer("Momentum", *_MOMENTUM, use_nesterov=False)
def momentum_step(
    var: Value, accum: Value, grad: Value, lr: Value, momentum: Value, nesterov: bool
) -> Values:
    accum = accum * momentum + grad
    return var - (grad * lr + accum * momentum * lr if nesterov else accum * lr), accum


@_optimizer("KerasMomentum", *_MOMENTUM, references=False, use_nesterov=False)
def keras_momentum(
    var: Value, accum: Value, grad: Value, lr: Value, momentum: Value, nesterov: bool
) -> Values:
    accum = accum * momentum - grad * lr
    return var + (accum * momentum - grad * lr if nesterov else accum), accum


_ADAM = "beta1_power beta2_power lr beta1 beta2 epsilon grad"


def _adam_moments(m: Value, v: Value, grad: Value, scalars: Values) -> Values:
    """The new moments, and the rate with their bias corrected."""
    beta1_power, beta2_power, lr, beta1, beta2 = scalars
    rate = lr * p.sqrt(1 - beta2_power) / (1 - beta1_power)
    return _toward(m, grad, beta1), _toward(v, grad * grad, beta2), rate


@_optimizer("Adam", "var m v", _ADAM, use_nesterov=False)
def adam(var: Value, m: Value, v: Value, grad: Value, *settings: Any) -> Values:
    *scalars, epsilon, nesterov = settings
    m, v, rate = _adam_moments(m, v, grad, scalars)
    direction = _toward(m, grad, decay=scalars[3]) if nesterov else m
    return var - direction * rate / (p.sqrt(v) + epsilon), m, v


@_optimizer("AdamWithAmsgrad", "var m v vhat", _ADAM, references=False)
def amsgrad(var: Value, m: Value, v: Value, vhat: Value, grad: Value, *settings: Value) -> Values:
    *scalars, epsilon = settings
    m, v, rate = _adam_moments(m, v, grad, scalars)
    vhat = p.maximum(vhat, v)
    return var - m * rate / (p.sqrt(vhat) + epsilon), m, v, vhat


@_optimizer("AdaMax", "var m v", "beta1_power lr beta1 beta2 epsilon grad")
def adamax(var: Value, m: Value, v: Value, grad: Value, *settings: Value) -> Values:
    beta1_power, lr, beta1, beta2, epsilon = settings
    m, v = _toward(m, grad, beta1), p.maximum(beta2 * v, abs(grad))
    return var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v


@_optimizer(
    "AdagradV2", "var accum", "lr epsilon grad", "lr epsilon grad indices", update_slots=True
)
def adagrad_v2(
    var: Value, accum: Value, grad: Value, lr: Value, epsilon: Any, update_slots: bool
) -> Values:
    if update_slots:
        accum = accum + grad * grad
    return var - grad * lr / (p.sqrt(accum) + epsilon), accum


@_optimizer("Adagrad", "var accum", "lr grad", "lr grad indices", update_slots=True)
def adagrad(var: Value, accum: Value, grad: Value, lr: Value, update_slots: bool) -> Values:
    return adagrad_v2(var, accum, grad, lr, 0, update_slots)


@_optimizer("ProximalAdagrad", "var accum", "lr l1 l2 grad", "lr l1 l2 grad indices")
def proximal_adagrad(
    var: Value, accum: Value, grad: Value, lr: Value, l1: Value, l2: Value
) -> Values:
    p.require((lr > 0) & (l1 >= 0) & (l2 >= 0), "lr must be positive, and l1 and l2 not negative")
    accum = accum + grad * grad
    return *proximal_descent(var, grad, lr / p.sqrt(accum), l1, l2), accum


@_optimizer(
    "AdagradDA",
    "var gradient_accumulator gradient_squared_accumulator",
    "grad lr l1 l2 global_step",
    "grad indices lr l1 l2 global_step",
)
def dual_averaging(
    var: Value, sums: Value, squares: Value, grad: Value, *settings: Value
) -> Values:
    lr, l1, l2, step = (p.convert(x, var.dtype) for x in settings)
    sums, squares = sums + grad, squares + grad * grad
    shrunk = _shrunk(sums, p.maximum(l1, 0) * step)
    return -lr * shrunk / (l2 * step * lr + p.sqrt(squares)), sums, squares


@_optimizer(
    "Adadelta", "var accum accum_update", "lr rho epsilon grad", "lr rho epsilon grad indices"
)
def adadelta(var: Value, accum: Value, updates: Value, grad: Value, *settings: Value) -> Values:
    lr, rho, epsilon = settings
    accum = _toward(accum, grad * grad, rho)
    update = p.sqrt(updates + epsilon) / p.sqrt(accum + epsilon) * grad
    return var - update * lr, accum, _toward(updates, update * update, rho)


_RMS = "lr rho momentum epsilon grad", "lr rho momentum epsilon grad indices"


@_optimizer("RMSProp", "var ms mom", *_RMS)
def rms_prop(var: Value, ms: Value, mom: Value, grad: Value, *settings: Value) -> Values:
    lr, rho, momentum, epsilon = settings
    ms = _toward(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / p.sqrt(ms + epsilon)
    return var - mom, ms, mom


@_optimizer("CenteredRMSProp", "var mg ms mom", *_RMS)
def centered_rms_prop(
    var: Value, mg: Value, ms: Value, mom: Value, grad: Value, *settings: Value
) -> Values:
    lr, rho, momentum, epsilon = settings
    mg = _toward(mg, grad, rho)
    var, ms, mom = rms_prop(var, ms, mom, grad, lr, rho, momentum, epsilon - mg * mg)
    return var, mg, ms, mom


@_optimizer(
    "FtrlV2",
    "var accum linear",
    "grad lr l1 l2 l2_shrinkage lr_power",
    "grad indices lr l1 l2 l2_shrinkage lr_power",
    multiply_linear_by_lr=False,
)
def ftrl_v2(var: Value, accum: Value, linear: Value, grad: Value, *settings: Any) -> Values:
    lr, l1, l2, shrinkage, lr_power, times_lr = settings
    p.require(
        (lr >= 0 if times_lr else lr > 0)
        & (l1 >= 0)
        & (l2 >= 0)
        & (shrinkage >= 0)
        & (lr_power <= 0),
        "lr must be positive, lr_power not positive, and the regularization not negative",
    )
    new_accum = accum + grad * grad
    before, after = p.power(accum, -lr_power), p.power(new_accum, -lr_power)
    pull = grad + 2 * shrinkage * var
    if times_lr:
        linear = linear + pull * lr - (after - before) * var
        l1, curvature = l1 * lr, after + 2 * l2 * lr
    else:
        linear = linear + pull - (after - before) / lr * var
        curvature = after / lr + 2 * l2
    return p.select(abs(linear) > l1, -_shrunk(linear, l1) / curvature, 0), new_accum, linear


@_optimizer(
    "Ftrl",
    "var accum linear",
    "grad lr l1 l2 lr_power",
    "grad indices lr l1 l2 lr_power",
    multiply_linear_by_lr=False,
)
def ftrl(var: Value, accum: Value, linear: Value, grad: Value, *settings: Any) -> Values:
    lr, l1, l2, lr_power, times_lr = settings
    return ftrl_v2(var, accum, linear, grad, lr, l1, l2, p.zeros((), lr.dtype), lr_power, times_lr)
