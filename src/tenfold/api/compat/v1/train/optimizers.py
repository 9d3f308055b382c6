"""TensorFlow 1's optimizers, each a choice of slots and of an `Apply` op."""

from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.api.compat.v1.train.averages import make_slot
from tenfold.core.calling import ops
from tenfold.frontend.graph_variable import make_variable
from tenfold.frontend.tracking import Trackable
from tenfold.strategies.modes import running_replica


def _summed(grad: Any) -> Any:
    """The same slices with each index once."""
    indices, places = tf.unique(grad.indices)
    values = tf.math.unsorted_segment_sum(grad.values, places, tf.size(indices))
    return tf.IndexedSlices(values, indices, grad.dense_shape)


def _number(value: Any, var: Any) -> Any:
    value = value() if callable(value) else value
    return tf.cast(tf.convert_to_tensor(value, dtype_hint=var.dtype), var.dtype)


class Optimizer(Trackable):
    """The base of optimizers. A subclass has `_create_slots` and `_resource_apply_dense`."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name
        self._slots: dict[str, dict[Any, Any]] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Any:
        """The op that takes one step downhill."""
        pairs = self.compute_gradients(loss, var_list=var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[tuple[Any, Any]]:
        """Each gradient, or None, with its variable. `loss` is a tensor or a function."""
        if callable(loss):
            with tf.GradientTape() as tape:
                tape.watch(var_list or [])
                value = loss()
            variables = tf.nest.flatten(tape.watched_variables() if var_list is None else var_list)
            return list(zip(tape.gradient(value, variables, grad_loss), variables, strict=True))
        if tf.executing_eagerly():
            raise RuntimeError("In eager execution, `loss` must be a function.")
        variables = graphs.trainable_variables() if var_list is None else tf.nest.flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(tf.gradients(loss, variables, grad_loss), variables, strict=True))

    def apply_gradients(
        self, grads_and_vars: Any, global_step: Any = None, name: str | None = None
    ) -> Any:
        """The op that updates the variables, and then adds one to `global_step`."""
        pairs = [(grad, var) for grad, var in grads_and_vars if grad is not None]
        if not pairs:
            raise ValueError("No gradients provided for any variable.")
        grads, variables = zip(*pairs, strict=True)
        if (replica := running_replica()) is not None:
            pairs = list(zip(replica.all_reduce("SUM", grads), variables, strict=True))
        with tf.init_scope():
            self._create_slots(list(variables))
        with tf.name_scope(name or self._name) as scope:
            self._prepare()
            # No variable changes while another's gradient may still read it.
            parts = [g.values if isinstance(g, tf.IndexedSlices) else g for g, _ in pairs]
            with tf.control_dependencies([tf.group(*map(tf.convert_to_tensor, parts))]):
                updates = [self._updated(grad, var) for grad, var in pairs]
            done = self._finish(updates, "update")
            if global_step is not None:
                with tf.control_dependencies([done]):
                    done = global_step.assign_add(1, read_value=False)
            step = tf.group(done, name=scope)
        if not tf.executing_eagerly():
            graphs.add_to_collection(graphs.GraphKeys.TRAIN_OP, step)
        return step

    def _updated(self, grad: Any, var: Any) -> Any:
        if isinstance(grad, tf.IndexedSlices):
            grad = _summed(grad)
            update = self._resource_apply_sparse(grad.values, var, grad.indices)
        else:
            update = self._resource_apply_dense(tf.convert_to_tensor(grad), var)
        if var.constraint is None:
            return update
        with tf.control_dependencies([update]):
            return var.assign(var.constraint(var), read_value=False)

    def _create_slots(self, var_list: list[Any]) -> None:
        """Makes the variables that the updates need."""

    def _prepare(self) -> None:
        """Comes before a step's updates."""

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return tf.group(*update_ops, name=name_scope)

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        return self._apply_dense(grad, handle)

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not apply dense gradients")

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        dense = tf.math.unsorted_segment_sum(grad, indices, tf.shape(handle)[0])
        return self._resource_apply_dense(dense, handle)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str, value: float = 0.0) -> Any:
        slots = self._slots.setdefault(slot_name, {})
        if var.ref() not in slots:
            first = partial(tf.fill, var.shape.as_list(), tf.constant(value, var.dtype))
            slots[var.ref()] = make_slot(var, op_name, first)
            self._restore_slot_variable(slot_name, var, slots[var.ref()])
        return slots[var.ref()]

    def get_slot(self, var: Any, name: str) -> Any:
        return self._slots.get(name, {}).get(var.ref())

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Any]:
        """The optimizer's own state."""
        state = [slot for slots in self._slots.values() for slot in slots.values()]
        return sorted(state + getattr(self, "_powers", []), key=lambda variable: variable.name)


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


class GradientDescentOptimizer(_ByOp):
    """Steps against the gradient."""

    _op = "GradientDescent"

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = _op) -> None:
        super().__init__(use_locking, name, alpha=learning_rate)

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        return self._apply("Apply", handle, delta=grad)

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        return handle.scatter_sub(tf.IndexedSlices(grad * _number(self._lr, handle), indices))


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
        self._powers: list[Any] = []

    def _create_slots(self, var_list: list[Any]) -> None:
        for beta in () if self._powers else ("beta1", "beta2"):
            power = make_variable(self._numbers[beta], False, name=f"{beta}_power")
            self._numbers[f"{beta}_power"] = power
            self._powers.append(self._track_trackable(power, f"{beta}_power"))
        super()._create_slots(var_list)

    # The averages of all rows decay, so a sparse gradient saves nothing.
    _resource_apply_sparse = Optimizer._resource_apply_sparse

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        with tf.control_dependencies(update_ops):
            decayed = [
                power.assign(power * _number(self._numbers[beta], power), read_value=False)
                for power, beta in zip(self._powers, ("beta1", "beta2"), strict=True)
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
