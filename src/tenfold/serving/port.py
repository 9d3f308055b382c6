"""What the connections of the REST port share: its limits, and the way to wait for a call.

A general server gives each request a task or a thread, which costs many times what a small model
does. Here a request that can be answered at once is, in the callback that read it.
"""

from __future__ import annotations

import asyncio
import socket
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from tenfold.base import errors, limits
from tenfold.serving.signatures import Steps

ENCODINGS = b"gzip", b"deflate"
_IDLE_SECONDS = 60  # a client that is silent for this long, or up to twice this, is dropped
_LONGEST_READ = 1 << 22

Body = bytes | bytearray
T = TypeVar("T")


class Refusal(Exception):
    """Its arguments are an error and an HTTP status."""


def check(limit: limits.Limit, amount: int, status: int) -> None:
    try:
        limit.check(amount, "the request" if status < 500 else "the server")
    except errors.OpError as problem:
        raise Refusal(problem, status) from None


class Port:
    def __init__(
        self, connect: Callable[[Port], Any], body: limits.Limit, queue: limits.Limit
    ) -> None:
        self._connect, self.body_limit, self.queue_limit = connect, body, queue
        self.loop = asyncio.get_running_loop()
        self.connections: set[Any] = set()
        self.buffer = memoryview(bytearray(_LONGEST_READ))  # which every connection reads into
        self.waiting = self.bytes_held = 0
        self.is_draining = False

    async def start(self, listener: socket.socket) -> None:
        self._listening = await self.loop.create_server(
            lambda: self._connect(self), sock=listener, backlog=socket.SOMAXCONN
        )
        self._sweep()

    def _sweep(self) -> None:
        for connection in list(self.connections):
            connection.expire()
        self.loop.call_later(_IDLE_SECONDS, self._sweep)

    async def drain(self) -> None:
        """Returns when the requests that have begun are answered."""
        self.is_draining = True
        self._listening.close()
        while self.connections:
            await asyncio.sleep(0.1)  # a request may be on its way to a connection that looks idle
            for connection in list(self.connections):
                connection.close_if_idle()

    def inflated(self, body: Body) -> bytes:
        """A body in one of `ENCODINGS`."""
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        try:
            plain = stream.decompress(body, self.body_limit.most + 1)
            check(self.body_limit, len(plain), 413)
            if not stream.eof or stream.unused_data:
                raise zlib.error("it is not one whole stream")
        except zlib.error as problem:
            error = errors.InvalidArgumentError.of(f"cannot decompress the request: {problem}")
            raise Refusal(error, 400) from None
        check(limits.QUEUED_BYTES, self.bytes_held + len(plain), 503)
        return plain


class Job(Generic[T]):
    """Takes a request's steps on the event loop. `finish` gets their result, or else None."""

    def __init__(
        self, port: Port, steps: Steps[T], size: int, finish: Callable[[T | None], None]
    ) -> None:
        self._port, self._steps, self._size, self._finish = port, steps, size, finish
        self._work: Future[Any] | None = None

    def start(self) -> None:
        self._port.waiting += 1
        self._port.bytes_held += self._size
        self._advance()

    def cancel(self) -> None:
        """A call that is under way keeps its place until it ends."""
        if self._work is not None:
            self._work.cancel()

    def _advance(self) -> None:
        port, result = self._port, None
        try:
            if self._work is None or not self._work.cancelled():
                self._work = next(self._steps)
                return self._work.add_done_callback(
                    lambda _: port.loop.call_soon_threadsafe(self._advance)
                )
        except StopIteration as end:
            result = end.value
        self._steps.close()
        self._work = None
        port.waiting -= 1
        port.bytes_held -= self._size
        self._finish(result)
