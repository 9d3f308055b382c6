"""Reads a stream on another thread, where that gains more than handing elements over costs."""

from __future__ import annotations

import atexit
import os
import threading
import time
import weakref
from collections import deque
from typing import Any

from tenfold.base import errors
from tenfold.base.forking import renewed
from tenfold.ops._pipeline.blocks import Block
from tenfold.ops._pipeline.streams import AUTOTUNE, Dataset, Pace, Run, Stream

_CHEAP = 100e-6  # seconds an element, below which the two threads would only fight for the GIL
_IDLE = 1.0  # seconds after which a thread with a full buffer ends, until it is needed again
_PATIENCE = 2.0  # seconds that a fork, or the interpreter's exit, waits for reads under way
_AUTOMATIC = 2
_NAME = "tf.data"
_workers: weakref.WeakSet[_Worker] = weakref.WeakSet()


class _Worker:
    """All that the thread refers to, so that the stream around it can be collected."""

    def __init__(self, input: Stream, capacity: int, pure: bool) -> None:
        self.input, self._capacity, self._pure = input, capacity, pure
        self.items: deque[Any] = deque()  # blocks, exceptions, and None for the end
        self.changed = renewed(threading.Condition())
        self.thread: threading.Thread | None = None
        self.is_wanted = False
        self.is_cheap = False
        self._demand = 1  # what the reader last asked for
        self.batch = 1  # how many elements it needs together, if that is known
        self._held = 0  # elements in `items`
        self._pace = Pace(1, 0.004)
        _workers.add(self)

    def fetch(self, most: int) -> Any:
        began = time.perf_counter()
        try:
            block = self.input.read(max(most, self._pace.size) if self._pure else self.batch)
        except BaseException as problem:  # the reader raises it
            return problem
        if block is not None and self._pure:
            self._pace.note(block, seconds := time.perf_counter() - began)
            self.is_cheap = seconds < _CHEAP * block.count and block.count > 1
        return block

    def _has_room(self) -> bool:
        blocks = _AUTOMATIC if self.batch == 1 else 1
        return self._held < self._capacity or (self._pure and len(self.items) < blocks)

    def _work(self) -> None:
        while True:
            with self.changed:
                has_room = self.changed.wait_for(
                    lambda: self._has_room() or not self.is_wanted, _IDLE
                )
                if not has_room or not self.is_wanted:
                    self.thread = None
                    self.changed.notify_all()
                    return
            item = self.fetch(self._demand)
            with self.changed:
                self.items.append(item)
                self._held += getattr(item, "count", 1)
                self.is_wanted &= item is not None and not self.is_cheap
                self.changed.notify_all()

    def _start(self) -> None:
        self.is_wanted = True
        if self.thread is None:
            self.thread = threading.Thread(target=self._work, name=_NAME, daemon=True)
            self.thread.start()

    def next(self, most: int) -> Any:
        self._demand = most
        with self.changed:
            while not self.items and (self.thread is not None or not self.is_cheap):
                if not self.is_cheap:
                    self._start()
                self.changed.wait()
            if self.items:
                self._held -= getattr(item := self.items.popleft(), "count", 1)
                if not self.is_cheap and item is not None and None not in self.items:
                    self._start()
                self.changed.notify_all()
                return item
        return self.fetch(most)

    def stop(self, patience: float | None) -> None:
        with self.changed:
            self.is_wanted = False
            self.changed.notify_all()
            if self.thread is not threading.current_thread():
                self.changed.wait_for(lambda: self.thread is None, patience)

    def drained(self) -> list[Any]:
        self.stop(None)
        items, self._held = list(self.items), 0
        self.items.clear()
        return items


class Prefetch(Stream):
    kept = "input"

    def __init__(self, input: Stream, capacity: int, pure: bool) -> None:
        self.input = input
        self._worker = _Worker(input, _AUTOMATIC if capacity == AUTOTUNE else capacity, pure)
        weakref.finalize(self, self._worker.stop, 0).atexit = False

    def _accept(self, item: Any) -> None:
        if item is None:
            self.ended = True
        elif isinstance(item, Block | errors.OpError):
            self.ready.append(item)
        else:
            raise item

    def produce(self, most: int) -> None:
        self._accept(self._worker.next(most))

    def expect_batches(self, size: int) -> None:
        self._worker.batch = size
        self.input.expect_batches(size)

    def pause(self) -> None:
        for item in self._worker.drained():
            self._accept(item)


def prefetched(source: Dataset, capacity: int) -> Dataset:
    def open(run: Run) -> Stream:
        return Prefetch(source.open(run), capacity, source.pure)

    return Dataset(open, source.size, source.pure, is_map=source.is_map) if capacity else source


class _Lost(Stream):
    def produce(self, most: int) -> None:
        raise RuntimeError(  # which `ignore_errors` does not skip
            "this iterator was busy on another thread when the process forked: make a new one"
        )


def _stop_all() -> None:
    """A thread must not be in native code as that is unloaded, nor be copied in mid-read."""
    if threading.current_thread().name == _NAME:
        return  # a generator starts processes, and the other threads may be waiting for it
    # One that finishes its read may have woken another, so it takes several rounds.
    for deadline in 0, *[time.monotonic() + _PATIENCE] * 2:
        for worker in list(_workers):
            worker.stop(max(deadline - time.monotonic(), 0))


def _in_child() -> None:
    for worker in list(_workers):
        if worker.thread not in (None, threading.current_thread()):
            worker.thread, worker.input = None, _Lost()


atexit.register(_stop_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stop_all, after_in_child=_in_child)
