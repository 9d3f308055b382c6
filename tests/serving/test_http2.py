"""The gRPC port, frame by frame, as clients other than grpcio may use it."""

import socket
import struct
import subprocess

import hpack
import numpy as np
import pytest

from tenfold.base import tensor_protos
from tenfold.serving import messages
from tests.serving.servers import PATIENCE, Server, save_scale

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
PREDICT = "/tensorflow.serving.PredictionService/Predict"
DATA, HEADERS, PRIORITY, RESET, SETTINGS, PUSH, PING, GOAWAY, WINDOW, MORE = range(10)
QUEUE = 4


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    save_scale(folder := tmp_path_factory.mktemp("model"), 2)
    yield (server := Server(folder, "--name", "m", "--max-queue", QUEUE, "--max-body", 4_000_000))
    server.close()


def frame(kind, flags, number, payload=b""):
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, number) + payload


def message(count):
    inputs = {"x": tensor_protos.from_array(np.arange(count, dtype=np.float32))}
    data = messages.PredictRequest(model_spec={"name": "m"}, inputs=inputs).SerializeToString()
    return struct.pack(">BI", 0, len(data)) + data


def doubles(reply, count):
    y = tensor_protos.to_array(messages.PredictResponse.FromString(reply).outputs["y"])
    return np.array_equal(y, 2 * np.arange(count))


class Client:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.grpc_port), PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file, self.send = self.socket.makefile("rb"), self.socket.sendall
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self.send(PREFACE + frame(SETTINGS, 0, 0))

    def close(self):
        self._file.close()
        self.socket.close()

    def block(self, path=PREDICT, *more):
        return self._encoder.encode([(":path", path), ("content-type", "application/grpc"), *more])

    def call(self, number, body, *path):
        self.send(frame(HEADERS, 4, number, self.block(*path)) + frame(DATA, 1, number, body))

    def next(self, *kinds):
        while True:
            first, flags, _ = struct.unpack(">IBI", self._file.read(9))
            payload = self._file.read(first >> 8)
            if first & 255 in kinds:
                return first & 255, flags, payload

    def reply(self):
        """The status and the message."""
        body = b""
        while True:
            kind, flags, payload = self.next(DATA, HEADERS)
            if kind == DATA:
                body += payload
            elif (headers := dict(self._decoder.decode(payload))) and flags & 1:
                return int(headers["grpc-status"]), body[5:]


@pytest.fixture
def client(server):
    yield (client := Client(server))
    client.close()


def test_a_request_may_come_in_any_pieces(client):
    block, body = client.block(), message(3)
    frames = [
        frame(HEADERS, 8 | 32, 1, b"\2" + bytes(5) + block[:7] + bytes(2)),
        frame(MORE, 4, 1, block[7:]),
        frame(PRIORITY, 0, 1, bytes(5)) + frame(99, 0, 0, b"unknown"),
        frame(DATA, 8, 1, b"\3" + body[:2] + bytes(3)),
        frame(DATA, 0, 1, body[2:]) + frame(DATA, 1, 1),
    ]
    for code in b"".join(frames):
        client.send(bytes([code]))
    assert doubles(client.reply()[1], 3)


def test_the_same_block_follows_the_table_as_it_changes(client):
    for number, name in enumerate(["a", "a", "a", "b", "b", "a"]):
        client.call(2 * number + 1, message(2), PREDICT if name == "a" else "/none")
        assert client.reply()[0] == (0 if name == "a" else 12)
    for number, path in enumerate([PREDICT, "/none", PREDICT], 10):
        # It adds the path to the table, and then the same bytes refer to the newest entry.
        literal = b"\x0f\x10\x10application/grpc"
        adding = b"\x44%c%b" % (len(path), path.encode())
        for stream, block in (4 * number + 1, adding), (4 * number + 3, b"\xbe"):
            client.send(
                frame(HEADERS, 4, stream, block + literal) + frame(DATA, 1, stream, message(2))
            )
            assert client.reply()[0] == (0 if path == PREDICT else 12)


def test_a_reply_waits_for_the_window(client):
    client.send(frame(SETTINGS, 0, 0, struct.pack(">HI", 4, 10)))
    client.call(1, message(100))
    parts = [client.next(DATA)[2]]
    client.send(frame(WINDOW, 0, 1, (7).to_bytes(4)))
    parts.append(client.next(DATA)[2])
    client.send(frame(SETTINGS, 0, 0, struct.pack(">HI", 4, 1000)))
    parts.append(client.next(DATA)[2])
    assert list(map(len, parts[:2])) == [10, 7] and doubles(b"".join(parts)[5:], 100)


def test_calls_that_are_given_up_free_their_places(server, client):
    other = Client(server)
    for number in range(1, 2 * QUEUE + 2, 2):
        other.send(frame(HEADERS, 4, number, other.block()))
    assert other.reply()[0] == 8
    other.send(frame(RESET, 0, 1, bytes(4)) + frame(PING, 0, 0, bytes(8)))
    other.next(PING)
    for number in range(1, 20, 2):
        client.call(number, message(number))
        assert doubles(client.reply()[1], number)
    other.close()


@pytest.mark.parametrize(("body", "status"), [(b"", 3), (message(2)[:-1], 3), (b"\1\0\0\0\0", 12)])
def test_a_body_that_is_no_message(client, body, status):
    client.call(1, body)
    assert client.reply()[0] == status


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (frame(DATA, 0, 5, b"x"), 1),
        (frame(MORE, 4, 1), 1),
        (frame(HEADERS, 0, 1) + frame(PING, 0, 0, bytes(8)), 1),
        (frame(HEADERS, 12, 1, b"\7"), 1),
        (frame(HEADERS, 0, 1) + frame(MORE, 0, 1, bytes(16_000)) * 5, 1),
        (frame(HEADERS, 4, 1, b"\xff\x7f"), 9),
        (frame(PING, 0, 0, b"x"), 6),
        (frame(DATA, 0, 1, bytes(20_000))[:99], 6),
    ],
    ids=range(8),
)
def test_broken_frames_end_the_connection(client, data, code):
    client.send(data)
    assert int.from_bytes(client.next(GOAWAY)[2][4:]) == code


def test_large_messages_at_once(server):
    predict = server.channel.unary_unary(PREDICT)
    calls = {count: predict.future(message(count)[5:]) for count in (900_000, 5, 300_000)}
    assert all(doubles(call.result(PATIENCE), count) for count, call in calls.items())


def test_curl(server):
    command = ["curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", "--data-binary", "@-"]
    command += ["-H", "Content-Type: application/grpc", f"127.0.0.1:{server.grpc_port}{PREDICT}"]
    reply = subprocess.check_output(command, input=message(50_000), timeout=PATIENCE)
    assert doubles(reply[5:], 50_000)
