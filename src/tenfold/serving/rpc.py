"""Serving's gRPC services. Each call is one message each way."""

import struct
import time
from typing import Any
from urllib.parse import quote

from google.protobuf.message import DecodeError

from tenfold.base import errors
from tenfold.serving import messages, methods
from tenfold.serving.connections import ENCODINGS, Port, Refusal
from tenfold.serving.http2 import Headers, Http2, Reply
from tenfold.serving.methods import invalid
from tenfold.serving.metrics import Metrics
from tenfold.serving.models import Models
from tenfold.serving.signatures import Steps

_PREFIX = struct.Struct(">BI")  # whether a message is compressed, and its length
_HEADERS = (
    (":status", "200"),
    ("content-type", "application/grpc"),
    ("grpc-accept-encoding", "identity,deflate,gzip"),
)
_SUCCESS = (("grpc-status", "0"),)
_PRINTABLE = bytes(range(32, 127)).replace(b"%", b"")
_PATHS = {
    f"/{service.full_name}/{method.name}".encode(): (
        method.name,
        getattr(messages, method.input_type.name),
    )
    for service in messages.SERVICES
    for method in service.methods
}
_CALLS = {
    "Predict": methods.predict,
    "Classify": methods.classify,
    "Regress": methods.regress,
    "MultiInference": methods.infer,
}


def _spec_of(request: Any) -> Any:
    if hasattr(request, "tasks"):
        return request.tasks[0].model_spec if request.tasks else messages.ModelSpec()
    return request.model_spec


def _failure(code: int, message: str) -> Reply:
    # The text travels in a header, and clients drop one that is long.
    text = quote(message[:1024], _PRINTABLE, errors="backslashreplace")
    return Reply((*_HEADERS, ("grpc-status", str(code)), ("grpc-message", text)))


class Services:
    def __init__(self, models: Models, metrics: Metrics) -> None:
        self._models, self._metrics = models, metrics

    def connect(self, port: Port) -> Http2:
        return Http2(self, port, _PREFIX.size)

    def admit(self, headers: Headers) -> None:
        if not headers.get(b"content-type", b"").startswith(b"application/grpc"):
            raise Refusal(invalid("the content type must be application/grpc"), 415)
        if (path := headers.get(b":path", b"")) not in _PATHS:
            name = path.decode(errors="replace")
            raise Refusal(errors.UnimplementedError.of(f"there is no method {name:.200}"), 404)

    def answer(self, headers: Headers, body: bytearray, port: Port) -> tuple[Steps[Reply], int]:
        data: Any = memoryview(body)[_PREFIX.size :]
        if len(body) < _PREFIX.size or _PREFIX.unpack_from(body)[1] != len(data):
            raise Refusal(invalid("the request must be one whole message"), 400)
        if body[0]:
            if headers.get(b"grpc-encoding") not in ENCODINGS:
                raise Refusal(errors.UnimplementedError.of("the encoding must be gzip"), 400)
            data = port.inflated(data)
        return self._call(*_PATHS[headers[b":path"]], data), len(data)

    def _call(self, name: str, request_class: Any, data: Any) -> Steps[Reply]:
        began, model = time.perf_counter(), ""
        try:
            try:
                spec = _spec_of(request := request_class.FromString(data))
            except DecodeError as problem:
                raise invalid(str(problem)) from None
            del data
            model = spec.name
            number = spec.version.value if spec.HasField("version") else None
            label = spec.version_label if spec.HasField("version_label") else None
            if name in _CALLS:
                response = yield from _CALLS[name](self._models[model].find(number, label), request)
            elif name == "GetModelStatus":
                response = self._models[model].status(number, label)
            else:
                response = methods.metadata(self._models[model].find(number, label), request)
            message = response.SerializeToString()
        except Exception as problem:
            error = methods.as_error(problem)
            self._metrics.record(model, name, "GRPC", error.error_code, began)
            return _failure(error.error_code, error.message)
        self._metrics.record(model, name, "GRPC", errors.OK, began)
        return Reply(_HEADERS, _PREFIX.pack(0, len(message)) + message, _SUCCESS)

    def refuse(self, problem: errors.OpError, status: int) -> Reply:
        if status == 415:  # so that a client that knows no gRPC sees a failure
            return Reply(((":status", "415"),))
        code = errors.RESOURCE_EXHAUSTED if status in (413, 503) else problem.error_code
        self._metrics.record("", "", "GRPC", code, 0)
        return _failure(code, problem.message)
