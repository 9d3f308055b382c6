"""Who reads each node of a graph. Nodes only know their inputs, so this is built on demand."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tenfold.base.forking import renewed
from tenfold.core.operation import Operation

CONTROL = -1  # the index of a control edge, at either end


class Edge(NamedTuple):
    output: int
    reader: Operation
    place: int  # among the reader's inputs


class Edges:
    """`added_after(count)` gives the graph's nodes but for the first so many."""

    def __init__(self, added_after: Callable[[int], Sequence[Operation]]) -> None:
        self._added_after = added_after
        self._leaving: dict[Operation, list[Edge]] = {}
        self._count = 0
        self._lock = renewed(threading.Lock())

    def leaving(self, operation: Operation) -> list[Edge]:
        self._catch_up()
        return list(self._leaving.get(operation, ()))

    @contextmanager
    def rewiring(self, reader: Operation) -> Iterator[None]:
        """The node's inputs may change within this."""
        self._catch_up()
        for source in {*(x.op for x in reader.inputs), *reader.control_inputs}:
            self._leaving[source] = [x for x in self._leaving[source] if x.reader is not reader]
        try:
            yield
        finally:
            self._add(reader)

    def _catch_up(self) -> None:
        with self._lock:
            for reader in self._added_after(self._count):
                self._add(reader)
                self._count += 1

    def _add(self, reader: Operation) -> None:
        ends = [(x.op, x.value_index, place) for place, x in enumerate(reader.inputs)]
        ends += [(other, CONTROL, CONTROL) for other in reader.control_inputs]
        for source, output, place in ends:
            self._leaving.setdefault(source, []).append(Edge(output, reader, place))
