"""Serving's gRPC services."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from tenfold.base import errors
from tenfold.serving import messages, methods
from tenfold.serving.metrics import Metrics
from tenfold.serving.models import Models
from tenfold.serving.settings import Settings
from tenfold.serving.signatures import Steps

_THREADS = 32  # they mostly wait for a worker, and a batch needs many to be waiting
_CODES = {code.value[0]: code for code in grpc.StatusCode}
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


def _awaited(steps: Steps[Any]) -> Any:
    """A call has a thread of its own here, which may block."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def _handler(method: Any, models: Models, metrics: Metrics) -> Callable[[bytes, Any], bytes]:
    request_class, name = getattr(messages, method.input_type.name), method.name

    def handle(data: bytes, context: Any) -> bytes:
        began, model = time.perf_counter(), ""
        try:
            try:
                spec = _spec_of(request := request_class.FromString(data))
            except DecodeError as problem:
                raise errors.InvalidArgumentError.of(str(problem)) from None
            model = spec.name
            number = spec.version.value if spec.HasField("version") else None
            label = spec.version_label if spec.HasField("version_label") else None
            if name in _CALLS:
                response = _awaited(_CALLS[name](models[model].find(number, label), request))
            elif name == "GetModelStatus":
                response = models[model].status(number, label)
            else:
                response = methods.metadata(models[model].find(number, label), request)
        except Exception as problem:
            error = methods.as_error(problem)
            metrics.record(model, name, "GRPC", error.error_code, began)
            # The text travels in a header, and clients drop one that is long.
            context.abort(_CODES[error.error_code], error.message[:1024])
        metrics.record(model, name, "GRPC", errors.OK, began)
        return response.SerializeToString()

    return handle


def make_server(models: Models, metrics: Metrics, settings: Settings) -> Any:
    options = {
        "grpc.max_receive_message_length": min(settings.body_limit.most, 2**31 - 1),
        "grpc.so_reuseport": 0,  # or a second server would quietly take a share of the requests
    }
    server = grpc.server(
        ThreadPoolExecutor(_THREADS, "grpc"),
        options=options.items(),
        maximum_concurrent_rpcs=settings.queue_limit.most,
    )
    for service in messages.SERVICES:
        handlers = {
            method.name: grpc.unary_unary_rpc_method_handler(_handler(method, models, metrics))
            for method in service.methods
        }
        generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
        server.add_generic_rpc_handlers([generic])
    return server
