"""TensorFlow 1's optimizers, each a choice of slots and of an `Apply` op."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1.train.optimizer import Optimizer, spread
from tenfold.core.calling import ops


def _number(value: Any, var: Any) -> Any:
    value = value() if callable(value) else value
    return tf.cast(tf.convert_to_tensor(value, dtype_hint=var.dtype), var.dtype)


class _ByOp(Optimizer):
    """`_op` takes the variable, its slots, `_numbers` by name, and the gradient."""

    _op: str
    _first_values: Mapping[str, float] = MappingProxyType({})
    _attrs: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, use_locking: bool, name: str, **numbers: Any) -> None:
        super().__init__(use_locking, name)
        self._numbers = numbers
        self._lr = self._learning_rate = next(iter(numbers.values()))

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:
            for slot, value in self._first_values.items():
                self._zeros_slot(var, slot, self._name, value)

    def _apply(self, kind: str, var: Any, **gradient: Any) -> Any:
        state = [var, *(self.get_slot(var, slot) for slot in self._first_values)]
        if getattr(var, "is_resource", True):
            kind = f"Resource{kind}"
            # A variable of Keras has only a handle.
            operands = [x._operand() if hasattr(x, "_operand") else x.handle for x in state]
        elif len(state) == 1:
            operands = [var.handle]
        else:
            raise NotImplementedError(f"{self._name} cannot train the imported reference {var!r}")
        numbers = {key: _number(value, var) for key, value in self._numbers.items()}
        return getattr(ops, kind + self._op)(*operands, **numbers, **gradient, **self._attrs)

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        return self._apply("Apply", handle, grad=grad)

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        return self._apply("SparseApply", handle, grad=grad, indices=indices)

    # A subclass may wrap both forms, so neither calls the other.
    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._apply("Apply", var, grad=grad)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._apply("SparseApply", var, grad=grad.values, indices=grad.indices)


class GradientDescentOptimizer(_ByOp):
    """Steps against the gradient."""

    _op = "GradientDescent"

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = _op) -> None:
        super().__init__(use_locking, name, alpha=learning_rate)

    def _apply(self, kind: str, var: Any, **gradient: Any) -> Any:
        if "indices" not in gradient:
            return super()._apply(kind, var, delta=gradient["grad"])
        steps = gradient["grad"] * _number(self._lr, var)
        return var.scatter_sub(tf.IndexedSlices(steps, gradient["indices"]))


class MomentumOptimizer(_ByOp):
    """Steps against a decaying sum of gradients."""

    _op = "Momentum"

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = _op,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, momentum=momentum)
        self._first_values, self._attrs = {"momentum": 0.0}, {"use_nesterov": use_nesterov}


class AdagradOptimizer(_ByOp):
    """Divides by the root of the sum of squared gradients."""

    _op = "Adagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = _op,
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError("initial_accumulator_value must be positive")
        super().__init__(use_locking, name, lr=learning_rate)
        self._first_values = {"accumulator": initial_accumulator_value}


class AdadeltaOptimizer(_ByOp):
    """Scales by the ratio of recent steps to recent gradients."""

    _op = "Adadelta"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = _op,
    ) -> None:
        super().__init__(use_locking, name, lr=learning_rate, rho=rho, epsilon=epsilon)
        self._first_values = {"accum": 0.0, "accum_update": 0.0}


class RMSPropOptimizer(_ByOp):
    """Divides by the root of a moving average of squared gradients."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        numbers = {"lr": learning_rate, "rho": decay, "momentum": momentum, "epsilon": epsilon}
        super().__init__(use_locking, name, **numbers)
        self._op = "CenteredRMSProp" if centered else "RMSProp"
        self._first_values = ({"mg": 0.0} if centered else {}) | {"rms": 1.0, "momentum": 0.0}

    def _create_slots(self, var_list: list[Any]) -> None:
        for var in var_list:  # checkpoints number this slot first, though the op takes it second
            self._zeros_slot(var, "rms", self._name, 1.0)
            super()._create_slots([var])


class AdamOptimizer(_ByOp):
    """Kingma and Ba's method."""

    _op = "Adam"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = _op,
    ) -> None:
        numbers = {"lr": learning_rate, "beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(use_locking, name, **numbers)
        self._first_values = {"m": 0.0, "v": 0.0}
        self._beta1, self._beta2, self._epsilon = beta1, beta2, epsilon

    def _create_slots(self, var_list: list[Any]) -> None:
        for beta in "beta1", "beta2":
            first, name = self._numbers[beta], f"{beta}_power"
            self._numbers[name] = self._create_non_slot_variable(first, name, None)
        super()._create_slots(var_list)

    def _prepare(self) -> None:
        """Subclasses read these tensors."""
        numbers = map(self._call_if_callable, (self._lr, self._beta1, self._beta2, self._epsilon))
        self._lr_t, self._beta1_t, self._beta2_t, self._epsilon_t = map(
            tf.convert_to_tensor, numbers
        )

    def _get_beta_accumulators(self) -> tuple[Any, Any]:
        return self._numbers["beta1_power"], self._numbers["beta2_power"]

    def _apply(self, kind: str, var: Any, **gradient: Any) -> Any:
        """The averages of all rows decay, so a sparse gradient saves nothing."""
        grad, indices = gradient["grad"], gradient.get("indices")
        return super()._apply(
            "Apply", var, grad=grad if indices is None else spread(grad, var, indices)
        )

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        with tf.control_dependencies(update_ops):
            decayed = [
                power.assign(power * _number(self._numbers[beta], power), read_value=False)
                for power, beta in zip(
                    self._get_beta_accumulators(), ("beta1", "beta2"), strict=True
                )
            ]
        return tf.group(*decayed, name=name_scope)


class FtrlOptimizer(_ByOp):
    """McMahan's follow-the-regularized-leader."""

    _op = "FtrlV2"

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        *,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        penalties = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        penalties["l2_shrinkage"] = l2_shrinkage_regularization_strength
        if min(initial_accumulator_value, -learning_rate_power, *penalties.values()) < 0:
            raise ValueError("the power may not be positive, nor the other numbers negative")
        super().__init__(
            use_locking, name, lr=learning_rate, lr_power=learning_rate_power, **penalties
        )
        self._first_values = {"accum": initial_accumulator_value, "linear": 0.0}


class ProximalAdagradOptimizer(AdagradOptimizer):
    """Adagrad, with a step that shrinks the weights."""

    _op = "ProximalAdagrad"

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = _op,
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)
        self._numbers |= {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
