"""Executors run a thread's ops in order, at once or on a thread of their own."""

from __future__ import annotations

import contextvars
import itertools
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from types import TracebackType
from typing import Any

from tenfold.base import errors
from tenfold.base.forking import after_fork, renewed
from tenfold.runtime.contexts.context import using

# For the `tf.*` names, so that a loop cannot queue all of its batches at once.
USUAL_IN_FLIGHT = 256
_IDLE_SECONDS = 0.05  # after which a worker ends, so that none outlives its work for long


class Cancellation:
    """Calls off the ops that are run `with manager.scope()`."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._callbacks: dict[int, Callable[[], object]] = {}
        self._tokens = itertools.count()
        self._lock = renewed(threading.Lock())

    def cancel(self) -> None:
        """Ops that have not begun fail, and those that wait are told through their callbacks."""
        with self._lock:
            self.is_cancelled = True
            callbacks, self._callbacks = self._callbacks, {}
        for callback in callbacks.values():
            callback()

    def check(self) -> None:
        if self.is_cancelled:
            raise errors.CancelledError.of("Operation was cancelled")

    def register(self, callback: Callable[[], object]) -> int | None:
        """A token for `deregister`, or None if it is too late, and `callback` is never called."""
        with self._lock:
            if self.is_cancelled:
                return None
            self._callbacks[token := next(self._tokens)] = callback
            return token

    def deregister(self, token: int) -> bool:
        """Whether the callback was taken back before it was due."""
        with self._lock:
            return self._callbacks.pop(token, None) is not None

    @contextmanager
    def scope(self) -> Iterator[None]:
        token = _cancellation.set(self)
        try:
            with using(cancellable=True):
                yield
        finally:
            _cancellation.reset(token)


_cancellation = contextvars.ContextVar[Cancellation | None]("cancellation", default=None)


def current_cancellation() -> Cancellation | None:
    """What may call off the running op. One that can block should register with it."""
    return _cancellation.get()


class Executor:
    """An asynchronous one returns before an op has run, and its first failure sticks to it.

    With `in_flight_limit`, a submission returns once fewer ops than that are queued or running.
    """

    def __init__(self, asynchronous: bool = False, in_flight_limit: int = 0) -> None:
        if in_flight_limit < 0:
            raise ValueError(f"in_flight_limit is {in_flight_limit}, but must be 0 or more")
        self.is_async, self.in_flight_limit = asynchronous, in_flight_limit
        self._error: BaseException | None = None
        self._traceback: TracebackType | None = None
        self._is_closed = False
        self._begin()
        _executors.add(self)

    def _begin(self) -> None:
        self._queue: deque[tuple[Callable[[], Any], Future[Any]]] = deque()  # the first is running
        self._changed = threading.Condition()
        self._has_worker = False

    def check(self) -> None:
        """Raises what a submission would."""
        if self._is_closed:
            raise errors.FailedPreconditionError.of("The executor has been shut down")
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._error is not None:
            raise self._error.with_traceback(self._traceback)  # which would grow with each raise

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        """Queues work on an asynchronous executor."""
        future: Future[Any] = Future()
        with self._changed:
            self.check()
            self._queue.append((partial(contextvars.copy_context().run, work), future))
            if not self._has_worker:
                threading.Thread(target=self._serve, name="tenfold-executor").start()
                self._has_worker = True
            self._changed.notify_all()
            if limit := self.in_flight_limit:
                self._changed.wait_for(lambda: len(self._queue) < limit)
        return future

    def _serve(self) -> None:
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self._queue, _IDLE_SECONDS):
                    self._has_worker = False
                    return
            self._run(*self._queue[0])

    def _run(self, work: Callable[[], Any], future: Future[Any]) -> None:
        try:
            result = work()
        except BaseException as error:
            with self._changed:
                self._error, self._traceback = error, error.__traceback__
                self._abandon(error)
        else:
            with self._changed:
                future.set_result(result)
                self._queue.popleft()
                self._changed.notify_all()

    def _abandon(self, error: BaseException, keep: int = 0) -> None:
        while len(self._queue) > keep:
            self._queue.pop()[1].set_exception(error)
        self._changed.notify_all()

    def wait(self) -> None:
        """Returns when nothing is pending. Raises the failure, until it is cleared."""
        with self._changed:
            self._changed.wait_for(lambda: not self._queue)
            self._raise_failure()

    def clear_error(self) -> None:
        """The executor takes work again. Tensors that the failure spoiled stay so."""
        with self._changed:
            self._error = None

    def close(self) -> None:
        """Abandons queued work, and takes no more."""
        with self._changed:
            self._is_closed = True
            self._abandon(errors.CancelledError.of("The executor was shut down"), keep=1)

    def _forked(self) -> None:
        lost = self._queue
        self._begin()
        if lost:
            self._error = errors.AbortedError.of("The process was forked while ops were pending")
            for _, future in lost:
                if not future.done():
                    future.set_exception(self._error)


def _restart_all() -> None:
    for executor in _executors:
        executor._forked()


_executors: weakref.WeakSet[Executor] = weakref.WeakSet()
after_fork(_restart_all)
