"""Runs a function on a block element by element, on several threads if that is slow."""

import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.compiler.recycling import Recycler
from tenfold.core import file_policy
from tenfold.ops._pipeline.blocks import Block, Row, shapes
from tenfold.ops._pipeline.functions import Outcome

_WORTH_A_THREAD = 150e-6  # seconds an element
_WORTH_STACKING = 1 << 16  # bytes in a component
_STACK_BYTES = range(1 << 18, 1 << 29)


class Each:
    """Threads help with a block, and are gone when it is done.

    Large results that are bound for a batch are stacked at once, while they are in the cache.
    """

    def __init__(self, function: Callable[[Row], Row], cost: float = 0) -> None:
        self._function = function
        self._cost = cost
        self._recycler = lru_cache(4)(lambda *_: Recycler(_STACK_BYTES))

    def _stack(self, stacks: dict[int, Any], count: int, number: int, row: Row) -> Row:
        row = list(row)
        for place, item in enumerate(row):
            if type(item) is np.ndarray and item.nbytes >= _WORTH_STACKING and item.dtype != object:
                if place not in stacks:
                    kind = (count, *item.shape), item.dtype
                    stacks.setdefault(place, self._recycler(*kind)(*kind))
                if (stack := stacks[place]).shape[1:] == item.shape:
                    row[place] = stack[number]
                    row[place][...] = item
        return row

    def __call__(self, rows: list[Row], threads: int, is_batched: bool = False) -> Outcome:
        stacks: dict[int, Any] = {}
        stacked = partial(self._stack, stacks, len(rows))
        results: list[Any] = [None] * len(rows)
        failures: dict[int, Any] = {}
        pending, function, costs = iter(range(len(rows))), self._function, []

        def work() -> None:
            began, done = time.perf_counter(), 0
            with np.errstate(all="ignore"):
                for done, number in enumerate(pending, 1):  # noqa: B007
                    try:
                        row = function(rows[number])
                        results[number] = stacked(number, row) if is_batched else row
                    except errors.OpError as error:
                        failures[number] = error
                    except BaseException as problem:
                        failures[number] = problem
                        break
            costs.append((time.perf_counter() - began) / done if done else np.inf)

        helpers = min(threads, len(rows)) - 1 if self._cost > _WORTH_A_THREAD else 0
        carried = file_policy.carried(work) if helpers else work
        team = [threading.Thread(target=carried, daemon=True) for _ in range(helpers)]
        for thread in team:
            thread.start()
        work()
        for thread in team:
            thread.join()
        self._cost = min(costs)
        for problem in failures.values():
            if not isinstance(problem, errors.OpError):
                raise problem
        block: Any = Block.of([row for row in results if row is not None])
        for place, stack in stacks.items():
            if not failures and len(shapes(block.columns[place])) == 1:
                block.columns[place] = stack
        return block, failures
