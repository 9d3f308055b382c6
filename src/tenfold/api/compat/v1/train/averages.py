"""Moving averages of variables and tensors."""

import itertools
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.api.compat.v1.variables import get_variable, variable_scope
from tenfold.frontend.graph_variable import make_variable, outside_functions


def base_name(primary: Any) -> str:
    return primary.name.removesuffix(":0")


def make_slot(primary: Any, name: str, value: Any) -> Any:
    """A variable that accompanies `primary`, and is named after it."""
    with outside_functions(), tf.name_scope(""):
        return make_variable(value, False, name=f"{base_name(primary)}/{name}")


def assign_moving_average(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> Any:
    """Moves `variable` towards `value`. `zero_debias` makes up for its having started at zero."""
    share = tf.cast(1.0 - tf.convert_to_tensor(decay), variable.dtype)
    if not zero_debias:
        return variable.assign_sub((variable - value) * share, name=name)
    with variable_scope(base_name(variable)) as scope:
        taken = {base_name(each) for each in scope.global_variables()}
        suffixes = (f"_{n}" if n else "" for n in itertools.count())
        suffix = next(x for x in suffixes if scope.reuse or f"{scope.name}/biased{x}" not in taken)
        biased, steps = (
            get_variable(
                kind + suffix, shape, variable.dtype, tf.zeros_initializer, trainable=False
            )
            for kind, shape in (("biased", variable.shape), ("local_step", []))
        )
    average = biased.assign_sub((biased - value) * share)
    return variable.assign(average / (1 - (1 - share) ** steps.assign_add(1)), name=name)


class ExponentialMovingAverage:
    """Keeps averages that forget the past by the factor `decay` at each update."""

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._zero_debias = zero_debias
        self.name, self._decay, self._num_updates = name, decay, num_updates
        self._averages: dict[Any, Any] = {}

    def _create(self, var: Any) -> None:
        if not var.dtype.is_floating:
            raise TypeError(f"only floats are averaged, but {var.name} is {var.dtype.name}")
        if isinstance(var, tf.Variable):
            first = getattr(var, "initialized_value", var.read_value)
            graphs.add_to_collection(graphs.GraphKeys.MOVING_AVERAGE_VARIABLES, var)
        else:
            first = tf.zeros(var.shape, var.dtype)
        self._averages[var.ref()] = make_slot(var, self.name, first)

    def apply(self, var_list: Any = None) -> Any:
        """The op that updates the averages of these, or of the trainable variables."""
        decay, updates = tf.convert_to_tensor(self._decay), []
        if self._num_updates is not None:
            count = tf.cast(self._num_updates, decay.dtype)
            decay = tf.minimum(decay, (1 + count) / (10 + count))
        for var in graphs.trainable_variables() if var_list is None else var_list:
            if var.ref() not in self._averages:
                with tf.init_scope():
                    self._create(var)
            debias = self._zero_debias and not isinstance(var, tf.Variable)
            updates.append(assign_moving_average(self._averages[var.ref()], var, decay, debias))
        return tf.group(*updates, name=self.name)

    def average(self, var: Any) -> Any:
        """The variable that holds the average, or None."""
        return self._averages.get(var.ref())

    def average_name(self, var: Any) -> str:
        """The average's name in a checkpoint."""
        average = self.average(var)
        return f"{base_name(var)}/{self.name}" if average is None else base_name(average)

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, Any]:
        """A `Saver`'s mapping that restores variables from their averages."""
        averaged = moving_avg_variables
        if averaged is None:
            averaged = graphs.trainable_variables() + graphs.moving_average_variables()
        skipped = set(map(id, averaged))
        others = {base_name(v): v for v in graphs.global_variables() if id(v) not in skipped}
        return others | {self.average_name(var): var for var in averaged}
