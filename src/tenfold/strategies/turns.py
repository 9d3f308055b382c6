"""Runs a function for each of a worker's replicas, which take turns between merge calls.

Each has a thread so that it can stop in the middle, but only one runs at a time. While a function
is traced they all add to its graph, which is then compiled as one.
"""

from __future__ import annotations

import contextvars
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from tenfold.core.defaults import ALL, SCOPE, defaults
from tenfold.frontend import variable
from tenfold.strategies.values import regroup, select


class _Merge(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Sequence[Any], dict[str, Any]]


class _End(NamedTuple):
    result: Any
    error: BaseException | None = None


class _Abandoned(BaseException):
    """Unwinds a replica after another has failed."""


class _Replica(threading.Thread):
    def __init__(self, body: Callable[[], Any]) -> None:
        super().__init__(name="tenfold-replica", daemon=True)
        self._body, self._variables = body, contextvars.copy_context()
        self._inherited = [(each, vars(each).copy()) for each in (*ALL, SCOPE)]
        self._graph = defaults.graph
        self._scopes = _scopes_of(self._graph)
        self._replies: SimpleQueue[_End] = SimpleQueue()
        self._stops: SimpleQueue[_Merge | _End] = SimpleQueue()
        self.start()

    def run(self) -> None:
        for state, values in self._inherited:
            vars(state).update(values)
        defaults.recorders = ()  # a tape sees one replica, and must be opened in it
        try:
            self._wait()
            self._stops.put(_End(self._variables.run(self._body)))
        except BaseException as error:
            self._stops.put(_End(None, error))

    def _wait(self) -> Any:
        if (reply := self._replies.get()).error is not None:
            raise reply.error
        return reply.result

    def pause(self, merge: _Merge) -> Any:
        if defaults.graph is not self._graph:
            raise RuntimeError(
                "`merge_call` called while defining a new graph or a tf.function. Replicas "
                "cannot meet in a tf.function, branch or loop inside `strategy.run`. Put the "
                "tf.function around `strategy.run`, and meet outside branches and loops."
            )
        self._stops.put(merge)
        return self._wait()

    def resume(self, reply: Any) -> _Merge | _End:
        """Lets it run to its next stop. A graph's scopes are not per thread, so are swapped."""
        state = {} if self._graph is None else vars(self._graph)
        outer = _scopes_of(self._graph)
        state.update(self._scopes)
        self._replies.put(_End(reply))
        stop = self._stops.get()
        self._scopes = _scopes_of(self._graph)
        state.update(outer)
        if isinstance(stop, _End) and stop.error is not None:
            raise stop.error
        return stop

    def abandon(self) -> None:
        self._replies.put(_End(None, _Abandoned()))
        self.join()


def _scopes_of(graph: Any) -> dict[str, Any]:
    return {} if graph is None else {"_scope": graph._scope, "_controls": graph._controls}


def pause(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Stops this replica until `function` has been called with the arguments of all."""
    if not isinstance(thread := threading.current_thread(), _Replica):
        raise RuntimeError("A replica's context can be used only in that replica's thread")
    return thread.pause(_Merge(function, (tuple(args), kwargs)))


def _sharing(made: dict[Any, Any], body: Callable[[], Any]) -> Any:
    """A replica that makes a variable gets the one that an earlier replica made in its place."""
    counts: Counter[str | None] = Counter()

    def creator(create: Callable[..., Any], **arguments: Any) -> Any:
        counts[name := arguments["name"]] += 1
        if (key := (name, counts[name])) not in made:
            made[key] = create(**arguments)
        return made[key]

    with variable.variable_creator_scope(creator):
        return body()


def in_turns(bodies: Sequence[Callable[[], Any]]) -> Any:
    """The results of the replicas' bodies, as one nest."""
    made: dict[Any, Any] = {}
    replicas = [_Replica(partial(_sharing, made, body)) for body in bodies]
    try:
        reply = None
        while True:
            stops = [each.resume(select(place, reply)) for place, each in enumerate(replicas)]
            if not (merges := [stop for stop in stops if isinstance(stop, _Merge)]):
                return regroup([stop[0] for stop in stops])
            if len(merges) < len(stops):
                raise RuntimeError("Some replicas made a different number of merge calls")
            args, kwargs = regroup([merge.arguments for merge in merges])
            reply = merges[0].function(*args, **kwargs)
    finally:
        for replica in replicas:
            replica.abandon()
