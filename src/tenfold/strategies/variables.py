"""Variables that have a copy on each replica."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np

from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.gradients import IndexedSlices
from tenfold.core.graph import outermost_graph
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend.tracing import init_scope
from tenfold.frontend.variable import Variable, VariableAggregation, VariableSynchronization
from tenfold.runtime.collectives.workers import Request
from tenfold.runtime.contexts.context import device_scope
from tenfold.strategies.modes import Mode, entered, running_replica
from tenfold.strategies.reductions import ReduceOp
from tenfold.strategies.values import DistributedValues, parts_of

_SHARED = "shared_name dtype shape trainable constraint synchronization aggregation"
_DENSE_UPDATES = ("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp")


class DistributedVariable(Variable, DistributedValues):
    """In a replica it is that replica's copy. Elsewhere it stands for them all."""

    def __init__(self, strategy: Any, copies: Sequence[Variable]) -> None:
        self.distribute_strategy, self.values = strategy, tuple(copies)
        for name in _SHARED.split():
            setattr(self, f"_{name}", getattr(copies[0], f"_{name}"))
        for each in self.values:
            each._distributed_container = each._cell.owner = weakref.ref(self)

    def _place(self) -> int | None:
        """Which copy is meant here. A mode with no strategy means the same copy of any variable."""
        if (mode := defaults.mode) is None or mode.strategy not in (self.distribute_strategy, None):
            return None
        return mode.place

    def _across(self) -> AbstractContextManager[Any]:
        return entered(Mode(self.distribute_strategy))

    @property
    def _handle(self) -> Any:
        return self.values[self._place() or 0].handle

    @property
    def _unique_id(self) -> str:
        return self.values[0]._unique_id

    def _plain_cell(self) -> None:
        """No copy may be changed behind the others' backs."""

    def _update(self, op: str, *inputs: Any, read_value: bool = True, **attrs: Any) -> Any:
        mode = defaults.mode
        if (place := self._place()) is not None:
            updates = {place: self._agreed(mode.replica, op, inputs) if mode.replica else inputs}
        elif running_replica() is not None:
            raise RuntimeError(f"{self.name} belongs to another strategy than the one that runs")
        else:
            updates = dict(enumerate(self._spread(op, inputs)))
        for place, given in updates.items():
            operation = self.values[place]._update(op, *given, read_value=False, **attrs)
        return self if read_value else operation

    def _agreed(self, replica: Any, op: str, inputs: Sequence[Any]) -> Sequence[Any]:
        """The inputs with which a replica updates its own copy."""
        return inputs

    def _spread(self, op: str, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        """The inputs for each copy, of an update to them all."""
        return [inputs] * len(self.values)

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        with self._across():
            return super()._restore_from_tensors(restored_tensors)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self.distribute_strategy, copy.deepcopy(self.values, memo))

    __repr__ = DistributedValues.__repr__


class MirroredVariable(DistributedVariable):
    """Its copies stay equal: replicas combine their updates by its aggregation."""

    def _agreed(self, replica: Any, op: str, inputs: Sequence[Any]) -> Sequence[Any]:
        how = self._aggregation
        if how is VariableAggregation.NONE:
            return inputs
        if how is VariableAggregation.ONLY_FIRST_REPLICA:
            return replica.merge_call(_of_first_replica, inputs)
        if op in _DENSE_UPDATES:
            return replica.all_reduce(how.name, inputs)
        if op not in ("ResourceScatterAdd", "ResourceScatterSub"):
            raise NotImplementedError(
                f"Replicas can update {self.name} with {op} only if its aggregation is NONE or "
                "ONLY_FIRST_REPLICA"
            )
        rows = replica.all_reduce(how.name, IndexedSlices(inputs[1], inputs[0]))
        return rows.indices, rows.values


def _of_first_replica(strategy: Any, *inputs: Any) -> list[Any]:
    return [strategy._reducer.first(parts_of(each, 1)[0]) for each in inputs]


class SyncOnReadVariable(DistributedVariable):
    """Each replica changes its own copy. Reading across replicas combines them."""

    def read_value(self) -> Any:
        how = self._aggregation
        if self._place() is not None or how is VariableAggregation.ONLY_FIRST_REPLICA:
            return super().read_value()
        if how is VariableAggregation.NONE:
            raise ValueError(f"{self.name} can be read only in a replica: it has no aggregation")
        return self.distribute_strategy._reducer.reduce(ReduceOp(how.name), [self.values])[0]

    def sparse_read(self, indices: Any, name: str | None = None) -> Any:
        if self._place() is not None:
            return super().sparse_read(indices, name)
        return ops.GatherV2(self, indices, 0, name=name)

    def _now(self) -> EagerTensor:
        with init_scope():
            return self.read_value()

    def _spread(self, op: str, inputs: Sequence[Any]) -> list[Sequence[Any]]:
        if self._aggregation is not VariableAggregation.SUM:
            return super()._spread(op, inputs)
        if op != "AssignVariableOp":
            raise ValueError(
                f"{self.name} is a sum over replicas, so outside them it can only be assigned"
            )
        (total,), strategy = inputs, self.distribute_strategy
        count = strategy.num_replicas_in_sync
        if not self._dtype.is_integer:
            return [[total / count]] * len(self.values)
        # Whole shares that add up to the total.
        return [[(total + (count - 1 - each._id)) // count] for each in strategy._replicas]


def create(strategy: Any, next_creator: Callable[..., Any], **arguments: Any) -> Variable:
    """A variable with a copy on each device, which all start from the first worker's value."""
    if outermost_graph() is not None:
        raise NotImplementedError("Tenfold cannot distribute the variables of a tf.Graph")
    when = VariableSynchronization(arguments["synchronization"] or 0)
    if when is VariableSynchronization.NONE:
        raise ValueError("A distributed variable's synchronization cannot be NONE")
    first_device, *devices = strategy.extended.worker_devices
    with entered(Mode(strategy)), device_scope(first_device):
        copies = [first := next_creator(**arguments)]
        if first.aggregation is VariableAggregation.MEAN and not first.dtype.is_floating:
            raise ValueError(f"{first.name} is {first.dtype.name}, so its copies have no mean")
        with init_scope():
            if strategy._reducer.workers.size > 1:
                first.assign(_value_of_first_worker(strategy._reducer, first))
            value = first.read_value()
        for place, device in enumerate(devices, 1):
            name = f"{arguments['name'] or 'Variable'}/replica_{place}"
            with device_scope(device):
                copies.append(next_creator(**{**arguments, "initial_value": value, "name": name}))
    kind = SyncOnReadVariable if when is VariableSynchronization.ON_READ else MirroredVariable
    return kind(strategy, copies)


def _value_of_first_worker(reducer: Any, variable: Variable) -> Any:
    array, dtype, workers = np.asarray(variable), variable.dtype, reducer.workers
    if array.dtype.hasobject:
        raise NotImplementedError(f"Workers cannot share {variable.name}, which is {dtype.name}")
    label = f"the making of a variable of {dtype.name} {list(array.shape)}"
    request = Request(label, reducer.timeout, note=f" named {variable.name}")
    return to_tensor(workers.broadcast(array, workers.rank == 0, request), dtype)
