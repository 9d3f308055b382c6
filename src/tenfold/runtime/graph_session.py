"""Sessions as TensorFlow's runtime has them: strict about feeds, over a graph that may change."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.editing.graph import EditableGraph, refuse
from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.core.resources import Resources
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.driver import Runner
from tenfold.runtime.session import lent, may_keep_feeds
from tenfold.runtime.stage import Shortcut

Tensors = Sequence[SymbolicTensor]
_MAX_SHORTCUTS = 256
_sessions: weakref.WeakSet[GraphSession] = weakref.WeakSet()


def check_types(feeds: Tensors, types: Sequence[DType]) -> None:
    for tensor, dtype in zip(feeds, types, strict=True):
        # The type of an op that we lack is whatever it is fed.
        if tensor.op.is_known and dtype is not tensor.dtype.base_dtype:
            raise refuse(f"{tensor.name} is {tensor.dtype.name}, but is fed {dtype.name}")


class Route:
    """One choice of feeds, fetches and targets, planned once."""

    def __init__(self, session: GraphSession, function: Function) -> None:
        self._session, self._feeds = session, function.inputs
        self._runner = Runner(function, session.resources)
        self._keeps = may_keep_feeds(self._runner.plan)
        self._shortcuts: dict[Hashable, Shortcut | None] = {}
        self.types = [tensor.dtype.base_dtype for tensor in function.outputs]

    def __call__(self, values: list[Any], kinds: tuple[Any, ...]) -> list[Any]:
        """`kinds` has each value's `DataType`, then its shape. No result is a view."""
        session = self._session
        if session.version != session.graph.version:
            session.catch_up()
        shortcut = self._shortcuts.get(kinds)
        if shortcut is None or (results := shortcut(*values)) is None:
            results = self._run(values, kinds)
        for result in results:
            if type(result) is not ndarray or result.base is not None:
                return [
                    np.array(x) if dtype.is_numpy_compatible else x
                    for x, dtype in zip(results, self.types, strict=True)
                ]
        return results

    def _run(self, values: list[Any], kinds: tuple[Any, ...]) -> list[Any]:
        check_types(self._feeds, types := list(map(dtypes.from_enum, kinds[::2])))
        if self._keeps:
            values = [x.copy() if type(x) is ndarray else x for x in values]
        with self._session.scope():
            results = self._runner(*values)
        is_plain = not self._keeps and all(dtype.is_numpy_compatible for dtype in types)
        if is_plain and not self._session.threads and len(self._shortcuts) < _MAX_SHORTCUTS:
            self._shortcuts[kinds] = self._runner.shortcut(values, range(len(values)))
        return results


class GraphSession:
    """Each run takes in the graph's new nodes. A later change to one of those does not reach it.

    Of `config`, a `ConfigProto`, the number of CPU devices and of threads count.
    """

    def __init__(self, graph: EditableGraph, config: Any = None) -> None:
        self.graph, self.version = graph, -1
        self.threads = max(config.intra_op_parallelism_threads, 0) if config else 0
        cpus = config.device_count.get("CPU", 1) if config else 1
        self.context = Context(cpu_devices=cpus, intra_op_threads=self.threads)
        self.resources = Resources()
        self.is_closed = False
        self._own = graph  # what it runs: a copy, once a node that it took in has changed
        self._taken = 0
        self._follows = True
        self._changed: list[str] = []
        self._routes: dict[Hashable, Route] = {}
        graph.add_user(self)
        _sessions.add(self)

    @property
    def nodes(self) -> list[Operation]:
        """Those that it has taken in, as it has them."""
        return self._own.operations[: self._taken]

    def scope(self) -> Any:
        return self.context.scope() if self.threads else nullcontext()

    def before_edit(self, operation: Operation) -> None:
        if self.graph.positions[operation] < self._taken:
            self._changed.append(operation.name)
            if self._own is self.graph:
                self._own = EditableGraph(self.graph.library)
                self._own.adopt(self.graph.operations[: self._taken])

    def catch_up(self) -> None:
        """What a run does first."""
        with self.graph.lock:
            if self.is_closed:
                raise errors.CancelledError.of("Session has been closed.")
            if self._changed:
                logging.getLogger("tensorflow").warning(
                    "%s changed after a session ran it. Only a new session sees the change.",
                    ", ".join(map(repr, dict.fromkeys(self._changed))),
                )
                self._changed = []
            if self._follows:
                self._take_in()
            self.version = self.graph.version

    def _take_in(self) -> None:
        if self._own is not self.graph:
            self._own.adopt(self.graph.operations[self._taken :])
        self._taken = len(self.graph.operations)

    def extend(self) -> None:
        """Takes in the new nodes now. From then on, runs no longer do."""
        with self.graph.lock:
            self._take_in()
            self._follows = False

    def cut(self, feeds: Tensors, fetches: Tensors, targets: Sequence[Operation]) -> Function:
        """The function for a run, made of the nodes as this session has them."""
        self.catch_up()
        operations = [*(tensor.op for tensor in (*feeds, *fetches)), *targets]
        self.graph.require_own(operations)
        for operation in operations:
            if self.graph.positions[operation] >= self._taken:
                raise refuse(f"'{operation.name}' is not yet in the session")
        if not fetches and not targets:
            raise refuse("a run needs something to fetch or to run")
        if len(set(feeds)) < len(feeds):
            raise refuse("a tensor is fed more than once")
        for tensor in set(feeds).intersection(fetches):
            raise refuse(f"{tensor.name} is both fed and fetched")
        inputs, outputs = ([self._own.counterpart(x) for x in xs] for xs in (feeds, fetches))
        found = [self._own.get_operation_by_name(operation.name) for operation in targets]
        return Function("run", inputs, outputs, found)

    def route(self, feeds: Tensors, fetches: Tensors, targets: Sequence[Operation] = ()) -> Route:
        key = tuple(feeds), tuple(fetches), tuple(targets)
        if (route := self._routes.get(key)) is None:
            with self.graph.lock:
                route = self._routes[key] = Route(self, self.cut(*key))
        return route

    def run(
        self,
        feeds: dict[SymbolicTensor, Any],
        fetches: Tensors,
        targets: Sequence[Operation] = (),
    ) -> list[Any]:
        """The fetches' values. The feeds are arrays of their tensors' types."""
        pairs = [(x.dtype.base_dtype.as_datatype_enum, value.shape) for x, value in feeds.items()]
        kinds = tuple(item for pair in pairs for item in pair)
        results = self.route(list(feeds), fetches, targets)(list(map(lent, feeds.values())), kinds)
        # The caller may write to them, and a route gives a constant's or a variable's own array.
        return [x.copy() if type(x) is ndarray else x for x in results]

    def close(self) -> None:
        self.is_closed, self.version = True, -1
        self._routes, self.resources = {}, Resources()

    def delete(self) -> None:
        """Closes it, and lets go of the graph."""
        self.close()
        _sessions.discard(self)
        self.graph.remove_user(self)


def reset_sessions() -> None:
    """Closes every session, which drops their variables and tables."""
    for session in list(_sessions):
        session.close()


def constant_value(tensor: SymbolicTensor) -> np.ndarray | None:
    """The tensor's value, if neither feeds nor state decide it."""
    if (value := tensor.facts.value) is not None or not tensor.dtype.is_numpy_compatible:
        return value
    function = Function("constant", [], [tensor])
    for operation in function.operations():
        op = operation.definition
        if op is None or op.stateful or op.function_attrs or op.name.startswith("Placeholder"):
            return None
    try:
        return np.asarray(Runner(function, Resources())()[0])
    except errors.OpError:
        return None
