"""The functions that dataset ops call, as streams see them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, Protocol

from tenfold.base import errors
from tenfold.core import file_policy
from tenfold.ops._pipeline.blocks import Block, Row
from tenfold.ops._pipeline.streams import AUTOTUNE, UNKNOWN, Dataset, Run
from tenfold.ops._tables import StaticTable, Table

# The results for the rows that have one, and the errors of the others by their numbers.
Outcome = tuple[Block, dict[int, errors.OpError]]
_MOST_THREADS = 16


class Touch(IntEnum):
    """What a function has to do with state that the rest of the program can see."""

    NOTHING = 0
    READS = 1
    WRITES = 2


class RowFunction(Protocol):
    """The runtime's side of it. Both calls take an element's components, then `captures`."""

    name: str
    touch: Touch

    def one(self, *arguments: Any) -> list[Any]: ...

    def many(self, block: Block, captures: Row, threads: int, is_batched: bool) -> Outcome: ...

    def restarted(self) -> RowFunction:
        """The same function, with its seeded random streams at their starts."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallelism(asked: int) -> int:
    if asked < 1 and asked != AUTOTUNE:
        raise ValueError(f"num_parallel_calls must be positive or AUTOTUNE, not {asked}")
    # With more threads than cores, some work while others wait for the GIL.
    return min((3 * processors() + 1) // 2, _MOST_THREADS) if asked == AUTOTUNE else asked


class Mapped:
    """A function attribute with its captures, for the transformation that is called `stage`."""

    def __init__(self, stage: str, attribute: Any, captures: Sequence[Any]) -> None:
        self._function: RowFunction = attribute.__self__.over_rows
        self._captures = tuple(captures)
        self._with_rights = file_policy.carried(lambda method, *arguments: method(*arguments))
        self.stage = f"{stage}({re.sub(r'^__inference_|_[0-9]+$', '', self._function.name)})"
        self.touch = max([self._function.touch, *map(self._touch_of, captures)])

    @staticmethod
    def _touch_of(capture: Any) -> Touch:
        if type(capture) is Dataset:
            return Touch.NOTHING if capture.pure else Touch.WRITES
        may_change = isinstance(capture, Table) and not isinstance(capture, StaticTable)
        return Touch.READS if may_change else Touch.NOTHING

    def most(self, source: Dataset, wanted: int) -> int:
        """How many elements it may take at once, without changing the order of any effects."""
        alone = self.touch == Touch.WRITES or (self.touch == Touch.READS and not source.pure)
        return 1 if alone else wanted

    def _call(self, run: Run, method: str, *arguments: Any) -> Any:
        if (function := run.functions.get(self._function)) is None:
            function = run.functions[self._function] = self._function.restarted()
        return self._with_rights(getattr(function, method), *arguments)

    def _explained(self, error: errors.OpError, place: str) -> errors.OpError:
        # Otherwise a function that runs out of something would pass for the end of the data.
        kind: Any = type(error)
        kind = errors.InvalidArgumentError if kind is errors.OutOfRangeError else kind
        explained = kind.of(f"{self.stage}: {error}{place}").with_traceback(error.__traceback__)
        explained.node_def = error.node_def
        return explained

    def one(self, run: Run, block: Block, *before: Any) -> list[Any]:
        """The results for a block of one element, whose components come after `before`."""
        try:
            return self._call(run, "one", *before, *block.rows()[0], *self._captures)
        except errors.OpError as error:
            raise self._explained(error, run.place(block, 0)) from None

    def many(
        self,
        run: Run,
        block: Block,
        combine: Callable[[Block, Block], Any],
        threads: int,
        is_batched: bool,
    ) -> list[Any]:
        """In order, the errors, and `combine` of each stretch between them and its results."""
        if block.count == 1:
            try:
                results = Block(1, [[result] for result in self.one(run, block)])
            except errors.OpError as error:
                return [error]
            return [combine(block, results)]
        results, failures = self._call(run, "many", block, self._captures, threads, is_batched)
        items, start = [], 0
        for failed, end in enumerate([*sorted(failures), block.count]):
            if start < end:
                own = results.part(start - failed, end - failed)
                items.append(combine(block.part(start, end), own))
            if end in failures:
                items.append(self._explained(failures[end], run.place(block, end)))
            start = end + 1
        return items


def through(
    source: Dataset, functions: Sequence[Mapped], stream: Any, *arguments: Any, size: int = UNKNOWN
) -> Dataset:
    """The dataset of `stream(run, source, *functions, *arguments)`."""
    pure = source.pure and not any(function.touch for function in functions)
    return Dataset(lambda run: stream(run, source, *functions, *arguments), size, pure)
