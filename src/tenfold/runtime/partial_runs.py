"""One run of a graph whose feeds come, and whose fetches go, in several steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold.base import errors
from tenfold.core.editing.graph import EditableGraph, refuse
from tenfold.core.functions import Function
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.runtime.driver import Runner
from tenfold.runtime.graph_session import GraphSession, Tensors
from tenfold.runtime.pruning import pruned

_DIVERTING = {"Switch", "RefSwitch", "Enter", "RefEnter"}


class PartialRun:
    """A node runs once, in the first step that needs it. The targets run in the last step."""

    def __init__(
        self, session: GraphSession, feeds: Tensors, fetches: Tensors, targets: Sequence[Operation]
    ) -> None:
        self._session = session
        with session.graph.lock:
            session.cut(feeds, fetches, targets)  # which checks them
            # Steps cut the edges to what has run, so they work on a copy.
            self._graph = graph = EditableGraph(session.graph.library)
            graph.adopt(session.nodes)
        self._unfed = set(map(graph.counterpart, feeds))
        self._unfetched = set(map(graph.counterpart, fetches))
        self._targets = [graph.get_operation_by_name(target.name) for target in targets]
        self._values: dict[SymbolicTensor, Any] = {}
        self._repeatable: set[Operation] = set()  # those that have run, and whose values are gone

    def _claimed(self, tensors: Tensors, pending: set[SymbolicTensor], verb: str) -> Tensors:
        own = [self._graph.counterpart(x) if x.op.name in self._graph else x for x in tensors]
        for tensor in own:
            if tensor not in pending:
                raise refuse(f"{tensor.name} was not set up to be {verb}, or already has been")
        return own

    def step(self, feeds: Tensors, given: Sequence[Any], fetches: Tensors) -> list[Any]:
        """The fetches' values. It keeps the values `given` for the feeds, which must not change."""
        self._session.catch_up()
        fed = self._claimed(feeds, self._unfed, "fed")
        wanted = self._claimed(fetches, self._unfetched, "fetched")
        values = self._values | dict(zip(fed, given, strict=True))
        unfed, unfetched = self._unfed.difference(fed), self._unfetched.difference(wanted)
        targets = [] if unfed or unfetched else self._targets

        inputs = [*values, *unfed]
        running = pruned(Function("step", inputs, wanted, targets))
        for tensor in unfed.intersection(x for operation in running for x in operation.inputs):
            raise refuse(f"the fetches need {tensor.name}, which has not been fed yet")
        done = self._completed(running)
        rest = pruned(Function("rest", inputs, list(unfetched), self._targets))
        later = [operation for operation in rest if operation not in done]
        needed = {*unfetched, *(tensor for operation in later for tensor in operation.inputs)}
        kept = [tensor for tensor in needed if tensor.op in done and tensor not in values]

        runner = Runner(
            Function("step", [*values], [*wanted, *kept], targets), self._session.resources
        )
        with self._session.scope():
            results = runner(*values.values())
        self._values = values | dict(zip(kept, results[len(wanted) :], strict=True))
        self._unfed, self._unfetched = unfed, unfetched
        self._repeatable |= running.keys() - done
        self._targets = [target for target in self._targets if target not in done]
        for operation in later:
            operation.control_inputs = [x for x in operation.control_inputs if x not in done]
        return results[: len(wanted)]

    def _completed(self, running: dict[Operation, list[Operation]]) -> set[Operation]:
        """Those whose outputs can be kept. What a branch or a loop decides is computed again."""
        diverted: set[Operation] = set()
        for operation, needs in running.items():
            if operation.type in _DIVERTING or not diverted.isdisjoint(needs):
                diverted.add(operation)
                op = operation.definition
                if operation in self._repeatable and (op is None or op.stateful):
                    raise errors.UnimplementedError.of(
                        f"two steps of a partial run need '{operation.name}', which has state and "
                        "follows a TensorFlow 1 branch or loop"
                    )
        return {x for x in running if x not in diverted and not x.type.startswith("Variable")}
