"""HTTP/1.1 connections, on llhttp's parser."""

from __future__ import annotations

import asyncio
import socket
from collections import deque
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol

import httptools

from tenfold.base import errors, limits
from tenfold.serving.port import (
    ENCODINGS,
    Body,
    Job,
    Port,
    Refusal,
    check,
)
from tenfold.serving.signatures import Steps

_LINGER_SECONDS = 5
_A_READ = 1 << 18  # bytes, besides those of a body that is awaited
_PHRASES = {status.value: status.phrase.encode() for status in HTTPStatus}
_HEAD = b"HTTP/1.1 %d %b\r\nContent-Type: %b\r\nContent-Length: %d\r\n%b\r\n"


class Reply(NamedTuple):
    status: int
    body: bytes
    content_type: bytes = b"application/json"


class Application(Protocol):
    def answer(self, method: bytes, target: bytes, body: Body) -> Steps[Reply]: ...

    def refuse(self, problem: errors.OpError, status: int | None = None) -> Reply: ...


class _Request(NamedTuple):
    method: bytes
    target: bytes
    body: Body
    encoding: bytes
    keeps_alive: bool


class Http(asyncio.BufferedProtocol):
    def __init__(self, application: Application, port: Port) -> None:
        self._application, self.port = application, port
        self._was_heard = True
        self._awaited = 0  # bytes of a body that are known to be coming
        self._held = 0  # bytes of requests that have no job yet
        self._parser: Any = httptools.HttpRequestParser(self)  # None once nothing more is read
        self._ready: deque[_Request | Reply] = deque()  # a reply is a refusal, and the last
        self._job: Job[Reply] | None = None
        self._body = bytearray()
        self._overhead = 0  # bytes received since the last that were a body's
        self._is_receiving = self._is_blocked = self._is_paused = self._has_ended = False
        self._is_advancing = False

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        # asyncio does this only for sockets that it made.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port.connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.port.connections.discard(self)
        self._hold(-self._held)
        self._stop_reading()
        self._ready.clear()
        if self._job is not None:
            self._job.cancel()

    def eof_received(self) -> bool:
        """The client may still be reading. If it has gone, its call should not keep its place."""
        self._has_ended = True
        self._stop_reading()
        if self._job is not None:
            self.port.loop.call_later(_LINGER_SECONDS, self.transport.close)
        return self._job is not None

    def pause_writing(self) -> None:
        self._is_blocked = True

    def resume_writing(self) -> None:
        self._is_blocked, self._was_heard = False, True
        self._advance()

    def expire(self) -> None:
        """Drops a client that has been silent since the last time, unless it awaits an answer."""
        if not self._was_heard and self._job is None:
            self.transport.abort()
        self._was_heard = self._job is not None

    def _hold(self, size: int) -> None:
        self._held += size
        self.port.bytes_held += size

    def close_if_idle(self) -> None:
        if not (self._is_receiving or self._ready or self._job):
            self.transport.close()

    def _stop_reading(self) -> None:
        self._parser, self._body, self._is_receiving = None, bytearray(), False

    def get_buffer(self, sizehint: int) -> memoryview:
        """Large bodies are taken whole, so that work starts on one while the others arrive."""
        return self.port.buffer[: _A_READ + self._awaited]

    def buffer_updated(self, nbytes: int) -> None:
        self._was_heard, data = True, self.port.buffer[:nbytes]
        if self._parser is None:
            return
        self._overhead += len(data)
        try:
            self._feed(data)
            # The parser keeps a header to itself until it is whole.
            check(limits.REQUEST_HEAD, self._overhead, 431)
        except (httptools.HttpParserError, Refusal) as problem:
            cause = problem if isinstance(problem, Refusal) else problem.__context__
            if not isinstance(cause, Refusal):
                cause = Refusal(errors.InvalidArgumentError.of(f"malformed HTTP: {problem}"), 400)
            self._ready.append(self._application.refuse(*cause.args))
            self._stop_reading()
        self._advance()

    def _feed(self, data: Any) -> None:
        while data:
            try:
                return self._parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                # The parser skips the body of an offer of HTTP/2. It is read again without that.
                method = self._parser.get_method()
                if self._headers.pop(b"upgrade", None) is None:
                    raise httptools.HttpParserError(f"{method.decode()} is not served") from None
                self._headers.pop(b"expect", None)
                lines = [b"%b %b HTTP/1.1" % (method, self._target)]
                lines += map(b": ".join, self._headers.items())
                data = b"\r\n".join([*lines, b"", data[upgrade.args[0] :]])
                self._parser = httptools.HttpRequestParser(self)

    def on_message_begin(self) -> None:
        self._is_receiving, self._target, self._size = True, b"", 0
        self._headers: dict[bytes, bytes] = {}

    def on_url(self, part: bytes) -> None:
        self._target += part
        self._size += len(part)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.lower()] = value
        self._size += len(name) + len(value)
        if self._size > limits.REQUEST_HEAD.most:
            check(limits.REQUEST_HEAD, self._size, 431)

    def on_headers_complete(self) -> None:
        check(self.port.body_limit, size := int(self._headers.get(b"content-length", 0)), 413)
        self._awaited = size
        if b"expect" in self._headers and not (self._ready or self._job):
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, part: bytes) -> None:
        self._overhead, self._awaited = 0, max(self._awaited - len(part), 0)
        self._hold(len(part))
        check(self.port.body_limit, len(self._body) + len(part), 413)
        check(limits.QUEUED_BYTES, self.port.bytes_held, 503)
        self._body += part

    def on_message_complete(self) -> None:
        self._is_receiving, self._overhead, parser = False, 0, self._parser
        if not parser.should_upgrade():
            body, self._body = self._body, bytearray()
            encoding = self._headers.get(b"content-encoding", b"").lower()
            self._ready.append(
                _Request(
                    parser.get_method(), self._target, body, encoding, parser.should_keep_alive()
                )
            )

    def _advance(self) -> None:
        """Answers in order. A client that sends more than it reads is not listened to."""
        self._is_advancing = True
        while self._ready and not (self._job or self._is_blocked or self.transport.is_closing()):
            request = self._ready.popleft()
            if isinstance(request, Reply):
                self._send(request, b"", keeps_alive=False)
            else:
                self._answer(request)
        self._is_advancing = False
        if self._has_ended:
            self.close_if_idle()
        elif self._is_paused != bool(self._ready) and not self.transport.is_closing():
            self._is_paused = not self._is_paused
            (self.transport.pause_reading if self._ready else self.transport.resume_reading)()

    def _answer(self, request: _Request) -> None:
        port, (method, target, body, encoding, keeps_alive) = self.port, request
        self._hold(-len(body))
        try:
            if body:
                check(port.queue_limit, port.waiting + 1, 503)
            if encoding in ENCODINGS:
                body = port.inflated(body)
            elif encoding not in (b"", b"identity"):
                raise Refusal(errors.InvalidArgumentError.of("the encoding must be gzip"), 415)
        except Refusal as refusal:
            return self._send(self._application.refuse(*refusal.args), method, keeps_alive)
        steps = self._application.answer(method, target, body)
        self._job = Job(port, steps, len(body), partial(self._finish, method, keeps_alive))
        self._job.start()

    def _finish(self, method: bytes, keeps_alive: bool, reply: Reply | None) -> None:
        self._job = None
        if reply is not None and not self.transport.is_closing():
            self._send(reply, method, keeps_alive)
            if not self._is_advancing:
                self._advance()

    def _send(self, reply: Reply, method: bytes, keeps_alive: bool) -> None:
        status, body, content_type = reply
        keeps_alive = keeps_alive and not self.port.is_draining
        connection = b"Connection: keep-alive\r\n" if keeps_alive else b"Connection: close\r\n"
        head = _HEAD % (status, _PHRASES.get(status, b""), content_type, len(body), connection)
        self.transport.write(head if method == b"HEAD" else head + body)
        if not keeps_alive:
            self._stop_reading()
            self._ready.clear()
            self._hold(-self._held)
            # Closing on a client that is still sending would reset it, and lose the reply.
            with suppress(OSError):  # it has gone
                self.transport.write_eof()
            self.port.loop.call_later(_LINGER_SECONDS, self.transport.close)
