"""Runs work on several devices at once, each of which has a thread of its own."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tenfold.base import errors
from tenfold.runtime.contexts.context import Context, current_context, device_scope
from tenfold.runtime.contexts.executors import Cancellation, Executor, current_cancellation


def _attempt(context: Context, device: str, work: Callable[[], Any], siblings: Cancellation) -> Any:
    try:
        with context.scope(), device_scope(device), siblings.scope():
            return work()
    except Exception as problem:
        siblings.cancel()
        return problem


class Lanes:
    def __init__(self, devices: Sequence[str]) -> None:
        self._lanes = [(device, Executor(asynchronous=True)) for device in devices]
        self._starting = threading.Lock()

    def run(self, works: Sequence[Callable[[], Any]]) -> list[Any]:
        """The result of each device's work. One failure cancels the rest, which are awaited."""
        context, siblings = current_context(), Cancellation()
        caller = current_cancellation() or Cancellation()
        if (token := caller.register(siblings.cancel)) is None:
            caller.check()
        try:
            # If two callers' work reached the threads in two orders, collectives would deadlock.
            with self._starting:
                futures = [
                    executor.submit(partial(_attempt, context, device, work, siblings))
                    for (device, executor), work in zip(self._lanes, works, strict=True)
                ]
            outcomes = [future.result() for future in futures]
        finally:
            siblings.cancel()  # in case the wait was interrupted
            caller.deregister(token or 0)
        if failures := [each for each in outcomes if isinstance(each, Exception)]:
            raise min(failures, key=lambda each: isinstance(each, errors.CancelledError))
        return outcomes
