"""A strategy: replicas on some devices of some workers. The default has one of each."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from typing import Any, Self

from tenfold.core.calling import ops
from tenfold.core.defaults import defaults
from tenfold.core.tensor import HOST, to_tensor
from tenfold.frontend import autograph, nest
from tenfold.frontend.function import Function
from tenfold.frontend.variable import variable_creator_scope
from tenfold.runtime.collectives.workers import ALONE
from tenfold.runtime.contexts.context import device_scope
from tenfold.strategies import turns, variables
from tenfold.strategies.modes import Mode, entered, running_replica
from tenfold.strategies.options import InputContext, ValueContext, timeout_of
from tenfold.strategies.reductions import ReduceOp, Reducer
from tenfold.strategies.replicas import Keywords, ReplicaContext
from tenfold.strategies.values import (
    Mirrored,
    container_of,
    local_results,
    parts_of,
    regroup,
    select,
)


class StrategyExtended:
    """`strategy.extended`: what authors of optimizers and libraries use."""

    def __init__(self, strategy: Strategy, devices: Sequence[str]) -> None:
        self._strategy = strategy
        self.worker_devices = self.parameter_devices = tuple(devices)
        is_chief = strategy._reducer.workers.rank == 0
        self.should_checkpoint = self.should_save_summary = is_chief

    def _in_multi_worker_mode(self) -> bool:
        return self._strategy._reducer.workers.size > 1

    def variable_created_in_scope(self, v: Any) -> bool:
        """Whether the variable has a copy on each of this strategy's replicas."""
        owner = getattr(self.value_container(v), "distribute_strategy", None)
        return owner is self._strategy or (owner is None and not self._strategy._mirrors)

    value_container = staticmethod(container_of)

    def _require_own(self, variable: Any) -> None:
        if self._strategy.num_replicas_in_sync > 1 and not self.variable_created_in_scope(variable):
            raise ValueError(f"The variable {variable.name} was not made in this strategy's scope")

    def colocate_vars_with(self, colocate_with_variable: Any) -> AbstractContextManager[Any]:
        """Every variable of a strategy is on the same devices, so this only checks."""
        self._require_own(colocate_with_variable)
        return nullcontext()

    def call_for_each_replica(
        self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None
    ) -> Any:
        return self._strategy.run(fn, args, kwargs)

    def reduce_to(self, reduce_op: Any, value: Any, destinations: Any, options: Any = None) -> Any:
        """The sum or the mean, as a value that every replica holds."""
        return self.batch_reduce_to(reduce_op, [(value, destinations)], options)[0]

    def batch_reduce_to(
        self, reduce_op: Any, value_destination_pairs: Iterable[Any], options: Any = None
    ) -> list[Any]:
        """Several `reduce_to`, packed together."""
        values = [value for value, _ in value_destination_pairs]
        totals = self._strategy._reduce(ReduceOp(reduce_op), values, options)
        count = len(self.worker_devices)
        return [total if count == 1 else Mirrored([total] * count) for total in totals]

    def update(
        self,
        var: Any,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Keywords = None,
        group: bool = True,
    ) -> Any:
        """Calls `fn(copy, ...)` for each copy of the variable, with arguments that are alike."""
        strategy, given = self._strategy, (tuple(args), kwargs or {})
        if strategy is not DEFAULT and (replica := running_replica()):
            return replica.merge_call(lambda _, a, k: self.update(var, fn, a, k, group), given)
        self._require_own(var)
        if not isinstance(var, variables.DistributedVariable) or not strategy._mirrors:
            results = [autograph.converted(fn)(var, *given[0], **given[1])]
        else:
            results = [self._update_copy(var, n, fn, given) for n in range(len(var.values))]
        result = regroup(results, Mirrored)
        return result if group else nest.map_leaves(local_results, result)

    def _update_copy(self, var: Any, place: int, fn: Callable[..., Any], given: Any) -> Any:
        args, kwargs = select(place, given)
        with entered(Mode(self._strategy, None, place)):
            return autograph.converted(fn)(var.values[place], *args, **kwargs)


class _Scope:
    """Programs keep a scope and enter it again, so it is no generator."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def __enter__(self) -> Strategy:
        strategy, current, stack = self._strategy, get_strategy(), ExitStack()
        if current not in (strategy, DEFAULT):
            raise RuntimeError(
                f"Mixing different tf.distribute.Strategy objects: {current}, {strategy}"
            )
        if current is not strategy:
            stack.enter_context(entered(Mode(strategy)))
            stack.enter_context(variable_creator_scope(strategy._create_variable))
        _open.scopes = (*_open.scopes, stack)
        return strategy

    def __exit__(self, *exception: object) -> None:
        *_open.scopes, stack = _open.scopes
        stack.close()


class _Open(threading.local):
    scopes: Sequence[ExitStack] = ()


_open = _Open()


class Strategy:
    """Runs a computation on each replica, and combines the results."""

    cluster_resolver: Any = None
    _mirrors = True  # whether its variables are distributed ones

    def __init__(self, devices: Sequence[str], reducer: Reducer | None = None) -> None:
        self._reducer = reducer or Reducer(ALONE)
        workers, count = self._reducer.workers, len(devices)
        self.num_replicas_in_sync = workers.size * count
        self._replicas = [ReplicaContext(self, workers.rank * count + n) for n in range(count)]
        self.extended = StrategyExtended(self, devices)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _mode_in(self, replica: ReplicaContext) -> Mode | None:
        return Mode(self, replica, self._replicas.index(replica))

    def scope(self) -> AbstractContextManager[Any]:
        """Variables that are made within this belong to the strategy."""
        return _Scope(self)

    def _create_variable(self, next_creator: Callable[..., Any], **arguments: Any) -> Any:
        return variables.create(self, next_creator, **arguments)

    def _require_across(self, method: str) -> None:
        if self is not DEFAULT and running_replica() is not None:
            raise RuntimeError(
                f"`strategy.{method}` requires being in cross-replica context. In a replica, use "
                "the methods of `tf.distribute.get_replica_context()`."
            )

    def run(
        self,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Keywords = None,
        options: Any = None,
    ) -> Any:
        """Calls `fn` in each replica, with that replica's part of each distributed argument."""
        if not isinstance(args, list | tuple):
            raise ValueError(f"positional args must be a list or tuple, got {type(args)}")
        self._require_across("run")
        with self.scope():
            if isinstance(fn, Function) and len(self._replicas) > 1:
                return self._around(fn)(*args, **kwargs or {})
            given = tuple(args), kwargs or {}
            bodies = [partial(self._call, n, fn, given) for n in range(len(self._replicas))]
            return bodies[0]() if len(bodies) == 1 else turns.in_turns(bodies)

    def _call(self, place: int, fn: Callable[..., Any], given: Any) -> Any:
        args, kwargs = select(place, given)
        device = device_scope(self.extended.worker_devices[place])
        with entered(self._mode_in(self._replicas[place])), device:
            return autograph.converted(fn)(*args, **kwargs)

    def _around(self, fn: Function) -> Function:
        """Replicas can meet only in one graph, so the tf.function goes around them."""
        made = vars(fn).setdefault("_distributed", {})
        if self not in made:

            def each_replica(*args: Any, **kwargs: Any) -> Any:
                return self.run(fn.python_function, args, kwargs)

            made[self] = Function(each_replica, None, *fn._options)
        return made[self]

    def _reduce(self, op: ReduceOp, values: Sequence[Any], options: Any = None) -> list[Any]:
        spread = [parts_of(value, len(self._replicas)) for value in values]
        return self._reducer.reduce(op, spread, timeout_of(options))

    def _gather(self, value: Any, axis: int, options: Any = None) -> Any:
        count, timeout = len(self._replicas), timeout_of(options)
        return nest.map_leaves(
            lambda leaf: self._reducer.gather(parts_of(leaf, count), axis, timeout), value
        )

    def reduce(self, reduce_op: Any, value: Any, axis: int | None) -> Any:
        """The sum or the mean over the replicas, and over `axis` too unless that is None."""
        self._require_across("reduce")
        op, leaves = ReduceOp(reduce_op), nest.flatten(value)
        if axis is None:
            return nest.with_leaves(value, self._reduce(op, leaves))
        return nest.map_leaves(partial(self._reduce_along, op, axis), value)

    def _reduce_along(self, op: ReduceOp, axis: Any, value: Any) -> Any:
        parts = list(map(to_tensor, parts_of(value, len(self._replicas))))
        # Keras averages scalar metrics along axis 0 when there are several workers.
        if parts[0].shape.rank == axis == 0 and self.extended._in_multi_worker_mode():
            return self._reducer.reduce(op, [parts])[0]
        sums = [ops.Sum(part, axis) for part in parts]
        if op is ReduceOp.SUM:
            return self._reducer.reduce(op, [sums])[0]
        sizes = [ops.Shape(part)[axis] for part in parts]
        total, count = self._reducer.reduce(ReduceOp.SUM, [sums, sizes])
        return total / ops.Cast(count, DstT=total.dtype)

    def gather(self, value: Any, axis: int) -> Any:
        """Every replica's part, joined along `axis`."""
        self._require_across("gather")
        return self._gather(value, axis)

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        """The parts of this worker's replicas."""
        return local_results(value)

    def experimental_distribute_values_from_function(
        self, value_fn: Callable[[ValueContext], Any]
    ) -> Any:
        """A value whose part for each replica is what `value_fn` gives for it."""
        count = self.num_replicas_in_sync
        return regroup([value_fn(ValueContext(each._id, count)) for each in self._replicas])

    def _input_context(self) -> InputContext:
        workers = self._reducer.workers
        return InputContext(workers.size, workers.rank, self.num_replicas_in_sync)

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        """Splits each global batch of the dataset among the replicas."""
        from tenfold.strategies.inputs import from_global_batches

        return from_global_batches(self, dataset)

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[InputContext], Any], options: Any = None
    ) -> Any:
        """Deals out the batches of the dataset that `dataset_fn` makes for this worker."""
        from tenfold.strategies.inputs import from_replica_batches

        return from_replica_batches(self, dataset_fn(self._input_context()))

    def experimental_distribute_datasets_from_function(self, *args: Any, **kwargs: Any) -> Any:
        """The older name of `distribute_datasets_from_function`."""
        return self.distribute_datasets_from_function(*args, **kwargs)


class _DefaultStrategy(Strategy):
    """All code outside a scope is in its one replica, so there is nothing to enter or to split."""

    _mirrors = False

    def _mode_in(self, replica: ReplicaContext) -> None:
        return None

    def run(
        self,
        fn: Callable[..., Any],
        args: Sequence[Any] = (),
        kwargs: Keywords = None,
        options: Any = None,
    ) -> Any:
        if defaults.mode is None:
            return autograph.converted(fn)(*args, **kwargs or {})
        with self.scope(), entered(None):
            return self.run(fn, args, kwargs)

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        return dataset

    def distribute_datasets_from_function(
        self, dataset_fn: Callable[[InputContext], Any], options: Any = None
    ) -> Any:
        return dataset_fn(self._input_context())

    def __reduce__(self) -> str:
        return "DEFAULT"


DEFAULT = _DefaultStrategy([HOST])


def get_strategy() -> Strategy:
    """The strategy whose scope this is, or else the default one."""
    return getattr(defaults.mode, "strategy", None) or DEFAULT


def has_strategy() -> bool:
    """Whether this is the scope of a strategy other than the default."""
    return get_strategy() is not DEFAULT


def get_replica_context() -> ReplicaContext | None:
    """The context of the replica that is running, or None across replicas."""
    return DEFAULT._replicas[0] if (mode := defaults.mode) is None else mode.replica


def in_cross_replica_context() -> bool:
    """Whether this code runs once for all replicas."""
    return get_replica_context() is None


def strategy_supports_no_merge_call() -> bool:
    """Whether a replica has no others in its process to wait for."""
    return len(get_strategy()._replicas) == 1


def maybe_merge_call(fn: Callable[..., Any], strategy: Strategy, *args: Any, **kwargs: Any) -> Any:
    """Calls `fn(strategy, ...)`, across replicas if they must meet for it."""
    replica = get_replica_context()
    if replica is None or strategy_supports_no_merge_call():
        return fn(strategy, *args, **kwargs)
    return replica.merge_call(fn, args, kwargs)
