"""Serving's REST routes, with one for health and one for metrics."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from google.protobuf import json_format

from tenfold.base import errors
from tenfold.serving import json_tensors, json_text, methods, metrics
from tenfold.serving.functions import Arrays
from tenfold.serving.http import Http, Reply
from tenfold.serving.methods import invalid
from tenfold.serving.models import Models
from tenfold.serving.port import Body, Port
from tenfold.serving.signatures import Signature, Steps, waiting
from tenfold.serving.versions import Version

_PATH = re.compile(
    r"/v1/models/([^/:]+)(?:/versions/([0-9]{1,18})|/labels/([^/:]+))?"
    r"(?::(predict|classify|regress)|/(metadata))?",
    re.IGNORECASE,
)
_STATUSES = {
    errors.CANCELLED: 499,
    errors.INVALID_ARGUMENT: 400,
    errors.DEADLINE_EXCEEDED: 504,
    errors.NOT_FOUND: 404,
    errors.ALREADY_EXISTS: 409,
    errors.PERMISSION_DENIED: 403,
    errors.RESOURCE_EXHAUSTED: 429,
    errors.FAILED_PRECONDITION: 400,
    errors.ABORTED: 409,
    errors.OUT_OF_RANGE: 400,
    errors.UNIMPLEMENTED: 501,
    errors.UNAVAILABLE: 503,
    errors.UNAUTHENTICATED: 401,
}
Writer = Callable[[Arrays], Any]


class _Route(NamedTuple):
    action: str
    model: str = ""
    number: int | None = None
    label: str | None = None


def _predict(request: Any, signature: Signature) -> tuple[Arrays, Writer]:
    if ("instances" in request) == ("inputs" in request):
        raise invalid("the request must have either 'instances' or 'inputs'")
    if "inputs" in request:
        inputs = json_tensors.from_columns(request["inputs"], signature)
        return inputs, lambda outputs: {"outputs": json_tensors.to_columns(outputs)}
    inputs = json_tensors.from_rows(request["instances"], signature)
    return inputs, lambda outputs: {"predictions": json_tensors.to_rows(outputs)}


def _examples(
    results: Callable[[Arrays, int], Any], request: Any, signature: Signature
) -> tuple[Arrays, Writer]:
    if type(request.get("examples")) is not list:
        raise invalid("the request must have a list of 'examples'")
    examples = list(map(json_tensors.to_example, request["examples"]))
    context, count = json_tensors.to_example(request.get("context", {})), len(examples)
    inputs = methods.serialized(signature, examples, context)
    return inputs, lambda outputs: {"results": results(outputs, count)}


def _pairs(outputs: Arrays, count: int) -> Any:
    labels, scores = methods.classes_of(outputs, count)
    rows = zip(json_tensors.to_value("classes", labels), scores, strict=True)
    return [list(zip(*row, strict=True)) for row in rows]


_POSTS: dict[str, Callable[[Any, Signature], tuple[Arrays, Writer]]] = {
    "predict": _predict,
    "classify": partial(_examples, _pairs),
    "regress": partial(_examples, methods.values_of),
}


def _fields(message: Any) -> Any:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def _metadata(version: Version) -> Any:
    spec = {"name": version.name, "signature_name": "", "version": str(version.number)}
    return {"model_spec": spec, "metadata": {"signature_def": _fields(version.metadata)}}


class Routes:
    def __init__(self, models: Models, counts: metrics.Metrics, metrics_path: str) -> None:
        self._models, self._metrics = models, counts
        self._own = {"/health": "health", metrics_path: "metrics"}
        self._route = lru_cache(256)(self._find_route)

    def connect(self, port: Port) -> Http:
        return Http(self, port)

    def _find_route(self, method: bytes, target: bytes) -> _Route:
        path = target.decode(errors="replace").partition("?")[0]
        if method in (b"GET", b"HEAD") and path in self._own:
            return _Route(self._own[path])
        if match := _PATH.fullmatch(path):
            name, number, label, verb, part = match.groups()
            if method in ((b"POST",) if verb else (b"GET", b"HEAD")):
                action, version = (
                    (verb or part or "status").lower(),
                    int(number) if number else None,
                )
                return _Route(action, unquote(name), version, label and unquote(label))
        kind = errors.InvalidArgumentError if path.startswith("/v1/") else errors.NotFoundError
        raise kind.of(f"there is no route {method.decode()} {path:.200}")

    def answer(self, method: bytes, target: bytes, body: Body) -> Steps[Reply]:
        began, route = time.perf_counter(), _Route("")
        try:
            route = self._route(method, target)
            if route.action not in _POSTS:
                return self._get(route, began)
            version = self._models[route.model].find(route.number, route.label)
            parse = partial(json_text.parse, arrays=route.action == "predict")
            if len(body) <= json_text.LARGE:
                request = parse(body)
            else:
                request = yield from waiting(self._models.workers.submit(parse, body))
            if type(request) is not dict:
                raise invalid("the request must be a JSON object")
            if type(key := request.get("signature_name", "")) is not str:
                raise invalid("'signature_name' must be a string")
            signature = version.signature(key)
            inputs, write = _POSTS[route.action](request, signature)
            del request, body
            return self._succeed(route, began, write((yield from signature(inputs))))
        except Exception as problem:
            return self._fail(route, problem)

    def _get(self, route: _Route, began: float) -> Reply:
        if route.action == "metrics":
            return Reply(200, self._metrics.page(), metrics.CONTENT_TYPE)
        if route.action == "health":
            if waiting := [x.name for x in self._models.by_name.values() if not x.is_ready]:
                return Reply(503, json_text.dump({"error": f"no version is loaded of {waiting}"}))
            return Reply(200, json_text.dump({"status": "ok"}))
        model = self._models[route.model]
        if route.action == "status":
            return self._succeed(route, began, _fields(model.status(route.number, route.label)))
        return self._succeed(route, began, _metadata(model.find(route.number, route.label)))

    def _succeed(self, route: _Route, began: float, document: Any) -> Reply:
        body = json_text.dump(document)
        self._metrics.record(route.model, route.action, "REST", errors.OK, began)
        return Reply(200, body)

    def _fail(self, route: _Route, problem: Exception, status: int | None = None) -> Reply:
        error = methods.as_error(problem)
        self._metrics.record(route.model, route.action, "REST", error.error_code, 0)
        text = error.message.encode(errors="backslashreplace").decode()
        status = status or _STATUSES.get(error.error_code, 500)
        return Reply(status, json_text.dump({"error": text}))

    def refuse(self, problem: errors.OpError, status: int | None = None) -> Reply:
        return self._fail(_Route(""), problem, status)
