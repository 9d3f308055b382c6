"""Lets one function hold the collectives of several devices.

A function's ops run one by one, so the first member would wait for ever. Each is therefore split
in two: a node that posts its inputs, and one that takes its result. Those that do not depend on
each other's results form a round, which runs side by side once all of it is posted.
"""

from __future__ import annotations

import copy
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from tenfold.runtime.contexts.lanes import Lanes
from tenfold.runtime.inlining import Node


class _Call(threading.local):
    def __init__(self) -> None:
        self.posted: dict[Node, Callable[[], Any]] = {}
        self.results: dict[Node, Any] = {}


class _Round:
    def __init__(self) -> None:
        self.posts = Node(None)
        self._members: dict[str, list[Node]] = defaultdict(list)
        self._call = _Call()

    def split(self, node: Node) -> None:
        """Makes the node take its result, after a new one has posted for it."""
        operation, op = node.operation, node.op
        assert operation is not None and op is not None
        self._members[operation.device].append(node)
        run = op.bind(operation.attrs)

        def post(*inputs: Any) -> list[Any]:
            self._call.posted[node] = partial(run, *inputs)
            return [0]

        def doing(function: Callable[..., Any]) -> Any:
            vars(twin := copy.copy(op))["bind"] = lambda attrs: function
            return twin

        poster = Node(operation, node.name, node.inputs, node.after, substitute=doing(post))
        self.posts.after = [*self.posts.after, poster]
        node.after, node.substitute = [self.posts], doing(lambda *_: self._take(node))

    def _take(self, node: Node) -> Any:
        posted, results = self._call.posted, self._call.results

        def work(nodes: list[Node]) -> None:
            results.update((each, posted.pop(each)()) for each in nodes)

        if node in posted:
            Lanes(list(self._members)).run([partial(work, x) for x in self._members.values()])
        return results.pop(node)


def split_collectives(nodes: list[Node], members: list[Node]) -> None:
    """`nodes` are in order. Only what needs a member's result still waits for it."""
    rounds: dict[int, _Round] = defaultdict(_Round)
    bypasses = {node: Node(None) for node in members}
    depths: dict[Node, int] = {}
    for node in nodes:
        node.after = [bypasses.get(each, each) for each in node.after]
        depths[node] = depth = max(map(depths.__getitem__, node.needs()), default=0)
        if (bypass := bypasses.get(node)) is not None:
            bypass.after = node.after
            depths[bypass] = max(map(depths.__getitem__, node.after), default=0)
            depths[node] = depth + 1
            rounds[depth].split(node)
