"""Serving's methods on a version, from a request's message to the response's."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold.base import dtypes, errors, limits, protos, tensor_protos
from tenfold.serving import messages
from tenfold.serving.functions import Arrays
from tenfold.serving.signatures import Signature, Steps

if TYPE_CHECKING:
    from tenfold.serving.versions import Version

_METADATA = "signature_def"
invalid = errors.InvalidArgumentError.of


def as_error(problem: BaseException, kind: type[errors.OpError] | None = None) -> errors.OpError:
    """What a client is told. Without a `kind`, a failure that has no code is a bug of ours."""
    if isinstance(problem, errors.OpError):
        return problem.with_traceback(None)  # whose frames hold the request's arrays
    if kind is None:
        logging.getLogger(__package__).error("a request failed", exc_info=problem)
    return (kind or errors.InternalError).of(str(problem) or repr(problem))


def _spec(model: str, number: int, key: str = "") -> dict[str, Any]:
    return {"name": model, "version": {"value": number}, "signature_name": key}


def predict(version: Version, request: Any) -> Steps[Any]:
    try:
        signature = version.signature(request.model_spec.signature_name)
    except errors.InvalidArgumentError as problem:  # only this method of Serving's has this code
        raise errors.FailedPreconditionError.of(problem.message) from None
    wanted, offered = request.output_filter, signature.proto.outputs
    if wanted and len(set(wanted).intersection(offered)) < len(wanted):
        raise invalid(
            f"output_filter is {list(wanted)!s:.200}, but may name each of {sorted(offered)} once"
        )
    outputs = yield from signature(_inputs(signature, request.inputs))
    if wanted:
        outputs = {name: array for name, array in outputs.items() if name in wanted}
    layout = [(name, array.dtype, array.shape) for name, array in outputs.items()]
    response = messages.PredictResponse.FromString(
        _without_values(version.name, version.number, signature.key, *layout)
    )
    for name, array in outputs.items():
        # Clients read `float_val` and its kin, so nothing goes in `tensor_content`.
        dtype = dtypes.from_numpy(array.dtype)
        tensor_protos.list_values(response.outputs[name], array.ravel(), dtype)
    return response


@lru_cache(256)
def _without_values(model: str, number: int, key: str, *layout: Any) -> bytes:
    """A `PredictResponse`, which is quicker to parse than to build."""
    outputs = {
        name: {
            "dtype": dtypes.from_numpy(dtype).as_datatype_enum,
            "tensor_shape": {"dim": [{"size": size} for size in shape]},
        }
        for name, dtype, shape in layout
    }
    response = messages.PredictResponse(model_spec=_spec(model, number, key), outputs=outputs)
    return response.SerializeToString()


def _inputs(signature: Signature, tensors: Any) -> Arrays:
    signature.check_names(tensors)
    inputs, total = {}, 0
    for name, proto in tensors.items():
        dtype, sizes = signature.dtypes[name], proto.tensor_shape.dim
        if proto.dtype != dtype.as_datatype_enum:
            given = protos.TensorProto.DESCRIPTOR.fields_by_name["dtype"].enum_type
            known = given.values_by_number.get(proto.dtype)
            raise invalid(f"{name!r} is {known.name if known else proto.dtype}, not {dtype.name}")
        limits.REQUEST_DEPTH.check(len(sizes), repr(name))
        # A few bytes can ask for any number of copies of their last value.
        count, texts = math.prod([max(dim.size, 1) for dim in sizes]), proto.string_val
        total += count * dtype.numpy.itemsize
        total += (count - len(texts)) * len(texts[-1]) if texts else 0
        limits.REQUEST_TENSORS.check(total, repr(name))
        inputs[name] = np.asarray(tensor_protos.to_array(proto), order="C")
    return inputs


def serialized(signature: Signature, examples: Sequence[Any], context: Any) -> Arrays:
    """The input of a signature that classifies or regresses."""
    if signature.dtypes != {"inputs": dtypes.string}:
        raise invalid(
            f"the signature {signature.key!r} does not take serialized examples as 'inputs'"
        )
    if not examples:
        raise invalid("the request has no examples")
    shared = context.SerializeToString()
    limits.REQUEST_TENSORS.check(len(shared) * len(examples), "the context in every example")
    # Messages that lie end to end parse as one, in which the later features win.
    return {"inputs": np.array([shared + each.SerializeToString() for each in examples], object)}


def _run_examples(signature: Signature, given: Any) -> Steps[tuple[Arrays, int]]:
    examples = given.example_list.examples or given.example_list_with_context.examples
    inputs = serialized(signature, examples, given.example_list_with_context.context)
    return (yield from signature(inputs)), len(examples)


def classes_of(outputs: Arrays, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the scores, with a row for each of `count` examples."""
    given: Arrays = {name: outputs[name] for name in ("classes", "scores") if name in outputs}
    if not given:
        raise invalid(f"a classifier gives 'classes' or 'scores', and this gives {list(outputs)}")
    shape = next(iter(given.values())).shape
    labels = given.get("classes", np.full(shape, b"", object))
    scores = given.get("scores", np.zeros(shape, np.float32))
    is_typed = labels.dtype == object and scores.dtype == np.float32
    if not is_typed or labels.shape != scores.shape or shape[:-1] != (count,):
        raise invalid(
            f"'classes' must be string and 'scores' float32, both [{count}, classes]. "
            f"The signature gave {_described(given)}"
        )
    return labels, scores


def values_of(outputs: Arrays, count: int) -> np.ndarray:
    """The value for each of `count` examples."""
    values = outputs.get("outputs")
    if values is None or values.dtype != np.float32 or values.shape not in ((count,), (count, 1)):
        raise invalid(
            f"a regression gives 'outputs', as float32 [{count}] or [{count}, 1]. "
            f"The signature gave {_described(outputs)}"
        )
    return values.ravel()


def _described(arrays: Arrays) -> str:
    return ", ".join(
        f"{name!r}: {dtypes.from_numpy(x.dtype).name} {list(x.shape)}" for name, x in arrays.items()
    )


def _classification(signature: Signature, given: Any) -> Steps[Any]:
    result, answer = messages.ClassificationResult(), (yield from _run_examples(signature, given))
    for labels, scores in zip(*classes_of(*answer), strict=True):
        add = result.classifications.add().classes.add
        for label, score in zip(labels, scores.tolist(), strict=True):
            add(label=label.decode(errors="backslashreplace"), score=score)
    return result


def _regression(signature: Signature, given: Any) -> Steps[Any]:
    values = values_of(*(yield from _run_examples(signature, given))).tolist()
    return messages.RegressionResult(regressions=[{"value": value} for value in values])


def classify(version: Version, request: Any) -> Steps[Any]:
    signature = version.signature(request.model_spec.signature_name)
    result = yield from _classification(signature, request.input)
    return messages.ClassificationResponse(
        result=result, model_spec=_spec(version.name, version.number, signature.key)
    )


def regress(version: Version, request: Any) -> Steps[Any]:
    signature = version.signature(request.model_spec.signature_name)
    result = yield from _regression(signature, request.input)
    return messages.RegressionResponse(
        result=result, model_spec=_spec(version.name, version.number, signature.key)
    )


_TASKS = {
    "tensorflow/serving/classify": ("classification_result", _classification),
    "tensorflow/serving/regress": ("regression_result", _regression),
}


def infer(version: Version, request: Any) -> Steps[Any]:
    signatures = [version.signature(task.model_spec.signature_name) for task in request.tasks]
    if len({task.model_spec.name for task in request.tasks}) > 1:
        raise invalid("the tasks of a request must all name the same model")
    if len(set(signatures)) < len(signatures):
        raise invalid("two tasks of a request may not name the same signature")
    response = messages.MultiInferenceResponse()
    for task, signature in zip(request.tasks, signatures, strict=True):
        if task.method_name not in _TASKS:
            raise errors.UnimplementedError.of(f"a task's method_name is one of {list(_TASKS)}")
        field, compute = _TASKS[task.method_name]
        result = {field: (yield from compute(signature, request.input))}
        response.results.add(
            model_spec=_spec(version.name, version.number, signature.key), **result
        )
    return response


def metadata(version: Version, request: Any) -> Any:
    if set(request.metadata_field) != {_METADATA}:
        raise invalid(f"metadata_field must list {_METADATA!r}, and nothing else")
    response = messages.GetModelMetadataResponse(model_spec=_spec(version.name, version.number))
    response.metadata[_METADATA].Pack(version.metadata)
    return response
