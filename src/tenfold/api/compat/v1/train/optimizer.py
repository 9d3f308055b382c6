"""The base of TensorFlow 1's optimizers, with the hooks that subclasses in programs use."""

from functools import partial
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.api.compat.v1.train.averages import make_slot
from tenfold.frontend.graph_variable import make_variable
from tenfold.frontend.tracking import Trackable
from tenfold.strategies.modes import running_replica


def _summed(grad: Any) -> Any:
    """The same slices with each index once."""
    indices, places = tf.unique(grad.indices)
    values = tf.math.unsorted_segment_sum(grad.values, places, tf.size(indices))
    return tf.IndexedSlices(values, indices, grad.dense_shape)


def spread(values: Any, var: Any, indices: Any) -> Any:
    return tf.math.unsorted_segment_sum(values, indices, tf.shape(var)[0])


class Optimizer(Trackable):
    """The base of optimizers. A subclass has `_create_slots` and `_resource_apply_dense`.

    Its older `_apply_dense` and `_apply_sparse` serve if it has no newer ones of its own.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, use_locking: bool, name: str) -> None:
        self._use_locking, self._name = use_locking, name
        self._slots: dict[str, dict[Any, Any]] = {}
        self._non_slots: dict[str, Any] = {}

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

    def _prefers_old(self, kind: str) -> bool:
        """Whether the last class to define this kind of update has only the old form."""
        forms = f"_resource_apply_{kind}", f"_apply_{kind}"
        defined = ([x for x in vars(each) if x.startswith(forms)] for each in type(self).__mro__)
        return all(name.startswith(forms[1]) for name in next(filter(None, defined)))

    def _updated(self, grad: Any, var: Any) -> Any:
        if not isinstance(grad, tf.IndexedSlices):
            update = self._dense_update(tf.convert_to_tensor(grad), var)
        elif self._prefers_old("sparse"):
            update = self._apply_sparse_duplicate_indices(grad, var)
        else:
            update = self._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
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

    def _dense_update(self, grad: Any, var: Any) -> Any:
        apply = self._apply_dense if self._prefers_old("dense") else self._resource_apply_dense
        return apply(grad, var)

    def _resource_apply_dense(self, grad: Any, handle: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not apply dense gradients")

    def _resource_apply_sparse(self, grad: Any, handle: Any, indices: Any) -> Any:
        return self._dense_update(spread(grad, handle, indices), handle)

    def _apply_dense(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_dense(grad, var)

    def _apply_sparse(self, grad: Any, var: Any) -> Any:
        return self._resource_apply_sparse(grad.values, var, grad.indices)

    def _resource_apply_sparse_duplicate_indices(self, grad: Any, handle: Any, indices: Any) -> Any:
        summed = _summed(tf.IndexedSlices(grad, indices))
        return self._resource_apply_sparse(summed.values, handle, summed.indices)

    def _apply_sparse_duplicate_indices(self, grad: Any, var: Any) -> Any:
        return self._apply_sparse(_summed(grad), var)

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _get_or_make_slot(self, var: Any, val: Any, slot_name: str, op_name: str) -> Any:
        slots = self._slots.setdefault(slot_name, {})
        if var.ref() not in slots:
            slots[var.ref()] = make_slot(var, op_name, val)
            self._restore_slot_variable(slot_name, var, slots[var.ref()])
        return slots[var.ref()]

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Any:
        first = partial(initializer, tf.TensorShape(shape).as_list(), dtype)
        return self._get_or_make_slot(var, first, slot_name, op_name)

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str, value: float = 0.0) -> Any:
        def first() -> Any:
            return tf.fill(var.shape.as_list(), tf.constant(value, var.dtype))

        return self._get_or_make_slot(var, first, slot_name, op_name)

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Any:
        if name not in self._non_slots:
            variable = make_variable(initial_value, False, name=name)
            self._non_slots[name] = self._track_trackable(variable, name)
        return self._non_slots[name]

    def _get_non_slot_variable(self, name: str, graph: Any = None) -> Any:
        return self._non_slots.get(name)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._slots.get(name, {}).get(var.ref())

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Any]:
        """The optimizer's own state."""
        state = [slot for slots in self._slots.values() for slot in slots.values()]
        return sorted([*state, *self._non_slots.values()], key=lambda variable: variable.name)
