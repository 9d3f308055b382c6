"""HTTP/2 connections without TLS (RFC 9113), as far as gRPC needs them.

Requests may be as large as the port's limits let them, so only replies wait for flow control.
"""

from __future__ import annotations

import socket
import struct
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple, Protocol

import hpack

from tenfold.base import errors, limits
from tenfold.serving.connections import Connection, Job, Port, Refusal, check
from tenfold.serving.signatures import Steps

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _PRIORITY, _RESET, _SETTINGS, _PUSH, _PING, _GOAWAY, _WINDOW, _MORE = range(10)
_END_STREAM, _ACK, _END_HEADERS, _PADDED, _HAS_PRIORITY = 1, 1, 4, 8, 32
_PROTOCOL_ERROR, _FLOW_ERROR, _SIZE_ERROR, _REFUSED, _COMPRESSION_ERROR = 1, 3, 6, 7, 9
_INITIAL_WINDOW, _LONGEST_HEAD = 4, 6  # settings
_SIZES = {_PRIORITY: 5, _RESET: 4, _PING: 8, _WINDOW: 4}
_LONGEST_FRAME = 1 << 14
_FIRST_WINDOW, _WIDEST = 2**16 - 1, 2**31 - 1
_FRAME, _SETTING = struct.Struct(">IBI"), struct.Struct(">HI")

Headers = dict[bytes, bytes]
Fields = tuple[tuple[str, str], ...]


class Reply(NamedTuple):
    """Without a body, it has no trailers."""

    headers: Fields
    body: bytes = b""
    trailers: Fields = ()


class Application(Protocol):
    def admit(self, headers: Headers) -> None:
        """Raises `Refusal` if the body is not worth waiting for."""

    def answer(self, headers: Headers, body: bytearray, port: Port) -> tuple[Steps[Reply], int]:
        """The steps to a reply, and the bytes that they hold. It may raise `Refusal` too."""

    def refuse(self, problem: errors.OpError, status: int) -> Reply: ...


class _Broken(Exception):
    """Its argument is the code with which the connection ends."""


def _frame(kind: int, flags: int, number: int, payload: Any = b"") -> bytes:
    return _FRAME.pack(len(payload) << 8 | kind, flags, number) + payload


@lru_cache(16)
def _encoded(fields: Fields) -> bytes:
    """Without a table, a block means the same on every connection."""
    encoder = hpack.Encoder()
    encoder.header_table_size = 0
    return encoder.encode(fields, huffman=False)


def _unpadded(flags: int, payload: memoryview) -> memoryview:
    if not flags & _PADDED:
        return payload
    if not payload or payload[0] >= len(payload):
        raise _Broken(_PROTOCOL_ERROR)
    return payload[1 : len(payload) - payload[0]]


class _Stream:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.body: bytearray | None = bytearray()  # until the request is whole
        self.job: Job[Reply] | None = None
        self.credit = 0  # its window, less the initial one
        self.unsent = memoryview(b"")
        self.trailers: Fields = ()


class Http2(Connection):
    def __init__(self, application: Application, port: Port, framing: int = 0) -> None:
        """A body may be `framing` bytes longer than the limit."""
        super().__init__(port)
        self._application, self._framing = application, framing
        self._decoder = hpack.Decoder(limits.REQUEST_HEAD.most)
        self._known: dict[bytes, Headers] = {}  # the last block, if it left the table as it was
        self._streams: dict[int, _Stream] = {}
        self._preface, self._rest = _PREFACE, b""  # what is still to come, and a part of a frame
        self._head: tuple[int, int, bytearray] | None = None  # a stream, its flags, half a block
        self._last = self._taken = 0  # the newest stream; bytes of the client's window
        self._window = self._initial = _FIRST_WINDOW
        self._is_leaving = self._has_ended = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        settings = (_INITIAL_WINDOW, _WIDEST), (_LONGEST_HEAD, limits.REQUEST_HEAD.most)
        self._write(_SETTINGS, 0, 0, b"".join(_SETTING.pack(*each) for each in settings))
        self._write(_WINDOW, 0, 0, (_WIDEST - _FIRST_WINDOW).to_bytes(4))

    def connection_lost(self, exc: Exception | None) -> None:
        self._end()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.was_heard = True
        self.transport.resume_reading()

    @property
    def may_be_silent(self) -> bool:
        """A channel stays open between its calls."""
        return not self._preface and all(stream.job for stream in self._streams.values())

    def close_if_idle(self) -> None:
        if not self._is_leaving:
            self._leave(0)
        if not self._streams and not self._has_ended:
            self._end()
            self.linger()

    def _leave(self, code: int) -> None:
        self._is_leaving = True
        self._write(_GOAWAY, 0, 0, self._last.to_bytes(4) + code.to_bytes(4))

    def _end(self) -> None:
        self._has_ended = True
        for number in list(self._streams):
            self._forget(number)

    def _forget(self, number: int) -> None:
        if (stream := self._streams.pop(number, None)) is None:
            return
        if stream.job is not None:
            return stream.job.cancel()
        self.port.waiting -= 1
        self.hold(-len(stream.body or b""))

    def _write(self, *frame: Any) -> None:
        if not self.transport.is_closing():
            self.transport.write(_frame(*frame))

    # Reading

    def received(self, data: memoryview) -> None:
        if self._has_ended:
            return
        try:
            if self._preface:
                start, data = data[: len(self._preface)], data[len(self._preface) :]
                if not self._preface.startswith(start):
                    raise _Broken(_PROTOCOL_ERROR)
                self._preface = self._preface[len(start) :]
            self._rest = self._frames(memoryview(self._rest + data) if self._rest else data)
        except _Broken as problem:
            self._leave(*problem.args)
            self._end()
            self.linger()

    def _frames(self, data: memoryview) -> bytes:
        """What is left after those that are whole."""
        at = 0
        while at + _FRAME.size <= len(data):
            first, flags, number = _FRAME.unpack_from(data, at)
            size, kind = first >> 8, first & 255
            if size > _LONGEST_FRAME or size != _SIZES.get(kind, size):
                raise _Broken(_SIZE_ERROR)
            if (end := at + _FRAME.size + size) > len(data):
                break
            number &= _WIDEST
            if (kind == _MORE) != bool(self._head) or kind == _PUSH:
                raise _Broken(_PROTOCOL_ERROR)
            if kind in _READERS:
                _READERS[kind](self, flags, number, data[end - size : end])
            at = end
        return bytes(data[at:])

    def _stream(self, number: int) -> _Stream | None:
        """None if it has ended, which the client may not know yet."""
        if not number & 1 or (number > self._last and not self._is_leaving):
            raise _Broken(_PROTOCOL_ERROR)
        return self._streams.get(number)

    def _on_headers(self, flags: int, number: int, payload: memoryview) -> None:
        self._head = number, flags, bytearray()
        self._on_more(flags, number, _unpadded(flags, payload)[5 * bool(flags & _HAS_PRIORITY) :])

    def _on_more(self, flags: int, number: int, payload: memoryview) -> None:
        assert self._head is not None
        owner, first_flags, block = self._head
        block += payload
        if number != owner or len(block) > limits.REQUEST_HEAD.most:
            raise _Broken(_PROTOCOL_ERROR)
        if not flags & _END_HEADERS:
            return
        self._head, headers = None, self._decoded(bytes(block))
        if number > self._last and number & 1:
            self._open(number, headers, bool(first_flags & _END_STREAM))
        self._take(number, b"", first_flags)

    def _decoded(self, block: bytes) -> Headers:
        if (headers := self._known.get(block)) is None:
            table = self._decoder.header_table.dynamic_entries
            before = tuple(table)
            try:
                headers = dict(self._decoder.decode(block, raw=True))
            except hpack.HPACKError:
                raise _Broken(_COMPRESSION_ERROR) from None
            self._known = {block: headers} if tuple(table) == before else {}
        return headers

    def _open(self, number: int, headers: Headers, is_whole: bool) -> None:
        if self._is_leaving:
            return self._write(_RESET, 0, number, _REFUSED.to_bytes(4))
        self._last, self._streams[number] = number, _Stream(headers)
        self.port.waiting += 1
        try:
            self._application.admit(headers)
            check(self.port.queue_limit, self.port.waiting, 503)
        except Refusal as refusal:
            self._refuse(number, refusal, is_whole)

    def _on_data(self, flags: int, number: int, payload: memoryview) -> None:
        self._taken += len(payload)
        if self._taken > _WIDEST // 2:
            self._write(_WINDOW, 0, 0, self._taken.to_bytes(4))
            self._taken = 0
        self._take(number, _unpadded(flags, payload), flags)

    def _take(self, number: int, part: Any, flags: int) -> None:
        port = self.port
        if (stream := self._stream(number)) is None:
            return
        if stream.body is None:
            raise _Broken(_PROTOCOL_ERROR)
        stream.body += part
        self.hold(len(part))
        try:
            check(port.body_limit, len(stream.body) - self._framing, 413)
            check(limits.QUEUED_BYTES, port.bytes_held, 503)
            if not flags & _END_STREAM:
                return
            steps, size = self._application.answer(stream.headers, stream.body, port)
        except Refusal as refusal:
            return self._refuse(number, refusal, bool(flags & _END_STREAM))
        self.hold(-len(stream.body))
        port.waiting -= 1  # the job holds its place meanwhile
        stream.body, stream.job = None, Job(port, steps, size, partial(self._finish, number))
        stream.job.start()

    def _on_reset(self, flags: int, number: int, payload: memoryview) -> None:
        if self._stream(number):
            self._forget(number)

    def _on_settings(self, flags: int, number: int, payload: memoryview) -> None:
        if number or len(payload) % _SETTING.size:
            raise _Broken(_PROTOCOL_ERROR if number else _SIZE_ERROR)
        if flags & _ACK:
            return
        self._initial = dict(_SETTING.iter_unpack(payload)).get(_INITIAL_WINDOW, self._initial)
        if self._initial > _WIDEST:
            raise _Broken(_FLOW_ERROR)
        self._write(_SETTINGS, _ACK, 0)
        self._resume()

    def _on_ping(self, flags: int, number: int, payload: memoryview) -> None:
        if not flags & _ACK:
            self._write(_PING, _ACK, 0, payload)

    def _on_window(self, flags: int, number: int, payload: memoryview) -> None:
        more = int.from_bytes(payload) & _WIDEST
        if not number:
            was_shut, self._window = not self._window, self._window + more
            if was_shut:
                self._resume()
        elif stream := self._stream(number):
            stream.credit += more
            if stream.unsent:
                self._send(number, stream, [])

    # Writing

    def _refuse(self, number: int, refusal: Refusal, is_whole: bool) -> None:
        self._reply(number, self._application.refuse(*refusal.args))
        if not is_whole:
            self._write(_RESET, 0, number, bytes(4))

    def _finish(self, number: int, reply: Reply | None) -> None:
        if reply is not None and (stream := self._streams.get(number)):
            stream.job = None
            self.port.waiting += 1
            self._reply(number, reply)

    def _reply(self, number: int, reply: Reply) -> None:
        head, stream = _encoded(reply.headers), self._streams[number]
        if not reply.body:
            self._write(_HEADERS, _END_HEADERS | _END_STREAM, number, head)
            return self._forget(number)
        stream.unsent, stream.trailers = memoryview(reply.body), reply.trailers
        self._send(number, stream, [_frame(_HEADERS, _END_HEADERS, number, head)])

    def _send(self, number: int, stream: _Stream, frames: list[bytes]) -> None:
        """After `frames`, as much as the windows allow."""
        size = max(min(len(stream.unsent), self._window, self._initial + stream.credit), 0)
        part, stream.unsent = stream.unsent[:size], stream.unsent[size:]
        self._window -= size
        stream.credit -= size
        for at in range(0, size, _LONGEST_FRAME):
            frames.append(_frame(_DATA, 0, number, part[at : at + _LONGEST_FRAME]))
        if not stream.unsent:
            flags = _END_HEADERS | _END_STREAM
            frames.append(_frame(_HEADERS, flags, number, _encoded(stream.trailers)))
            self._forget(number)
        if not self.transport.is_closing():
            self.transport.write(b"".join(frames))

    def _resume(self) -> None:
        for number, stream in list(self._streams.items()):
            if stream.unsent:
                self._send(number, stream, [])


_READERS: dict[int, Callable[[Http2, int, int, memoryview], None]] = {
    _DATA: Http2._on_data,
    _HEADERS: Http2._on_headers,
    _RESET: Http2._on_reset,
    _SETTINGS: Http2._on_settings,
    _PING: Http2._on_ping,
    _WINDOW: Http2._on_window,
    _MORE: Http2._on_more,
}
