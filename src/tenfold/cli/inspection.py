"""The report of `tenfold inspect`."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tenfold.base import errors
from tenfold.base.shapes import TensorShape
from tenfold.cli import endpoints
from tenfold.cli.models import Model
from tenfold.core import foreign
from tenfold.core.functions import Function
from tenfold.core.operation import Operation
from tenfold.frontend.specs import describe
from tenfold.runtime.inlining import operations_of
from tenfold.runtime.plan import unsupported

_VARIABLE_OPS = ("VarHandleOp", "VariableV2", "Variable")


def report(model: Model, signature: str | None, fetches: Sequence[str] | None) -> str:
    """What the model takes, gives and needs: for every signature, unless one is chosen."""
    lines = list(_heading(model))
    functions = []
    if signature is not None or (model.meta_graph.signatures and not fetches):
        keys = (
            model.meta_graph.signatures if signature is None else [model.signature_key(signature)]
        )
        for key in keys:
            function = model.outline.signatures[key]
            takes, gives = function.structured_input_signature[1], function.structured_outputs
            lines += ["", f"Signature {key}", *_table(takes, gives)]
            functions.append(function.runner.function)
    elif model.meta_graph.proto.object_graph_def.nodes and not fetches:
        lines += ["", "No signatures: call its functions from Python, with saved_model.load."]
        saved = model.meta_graph.proto.object_graph_def.concrete_functions
        functions = [model.outline.graph.library[name] for name in saved]
    else:
        graph_def = model.meta_graph.proto.graph_def
        inputs = model.tensors(endpoints.likely_inputs(graph_def))
        outputs = model.tensors(fetches or endpoints.likely_outputs(graph_def))
        title = "Likely inputs" + ("" if fetches else " and outputs (choose with --fetch)")
        lines += ["", title, *_table(inputs, outputs, endpoints.SHOWN)]
        # A queue that is fed may have more outputs than the first.
        fed = [x for tensor in inputs.values() for x in _outputs(tensor)]
        functions = [Function("graph", fed, list(outputs.values()))]
    if (init_op := model.meta_graph.init_op) is not None:
        functions.append(Function("init", [], [], [model.outline.graph.resolve(init_op).op]))
    operations = operations_of(functions)
    return "\n".join([*lines, "", _parameters(model, operations), *_ops(operations)])


def _outputs(tensor: Any) -> list[Any]:
    try:
        return tensor.op.outputs
    except errors.NotFoundError:
        return [tensor]


def _heading(model: Model) -> Iterator[str]:
    info = model.meta_graph.proto.meta_info_def
    written = (
        f", written by TensorFlow {info.tensorflow_version}" if info.tensorflow_version else ""
    )
    yield f"{model.path}: {model.kind}{written}"
    if model.tag_sets:
        others = [",".join(tags) for tags in model.tag_sets if tags != list(info.tags)]
        choice = f" (--tags can choose {' or '.join(others)})" if others else ""
        yield f"Tags: {','.join(info.tags)}{choice}"


def _described(item: Any) -> str:
    try:
        return "an operation" if item is None else describe(item)
    except errors.NotFoundError:
        return "from an op that Tenfold cannot run"


def _table(
    inputs: Mapping[str, Any], outputs: Mapping[str, Any], limit: int | None = None
) -> Iterator[str]:
    groups = {"input": list(inputs.items()), "output": list(outputs.items())}
    width = max((len(name) for items in groups.values() for name, _ in items[:limit]), default=0)
    for role, items in groups.items():
        for name, item in items[:limit]:
            yield f"  {role:6}  {name:{width}}  {_described(item)}"
        if hidden := len(items) - len(items[:limit]):
            yield f"  and {hidden} more {role}s"


def _parameters(model: Model, operations: Iterable[Operation]) -> str:
    """Counts what these operations use, which leaves out an optimizer's state."""
    variables, constants = [], []
    for operation in operations:
        if operation.type in _VARIABLE_OPS:
            variables.append(operation.attrs["shape"].num_elements() or 0)
        elif operation.type == "Const" and operation.attrs["dtype"].is_floating:
            constants.append(operation.attrs["value"].size)
    if not model.meta_graph.signatures:  # saved functions reach their variables as arguments
        for node in model.meta_graph.proto.object_graph_def.nodes:
            if node.HasField("variable"):
                variables.append(TensorShape(node.variable.shape).num_elements() or 0)
    constants = [size for size in constants if size > 1]
    parts = {"variables": variables, "constants": constants}
    where = [f"{sum(sizes):,} in {len(sizes)} {kind}" for kind, sizes in parts.items() if sizes]
    total = f"Parameters: {sum(variables) + sum(constants):,}"
    return f"{total} ({', '.join(where)})" if where else total


def _ops(operations: Sequence[Operation]) -> Iterator[str]:
    counts = sorted(Counter(operation.type for operation in operations).items())
    yield f"Ops: {len(operations):,} nodes of {len(counts)} kinds"
    listed = ", ".join(f"{op}({count})" for op, count in counts)
    yield from textwrap.wrap(listed, 100, initial_indent="  ", subsequent_indent="  ")
    missing = unsupported(operations)
    yield "Tenfold cannot run:" if missing else "Tenfold has all of these ops."
    for op, names in missing.items():
        more = f" and {len(names) - 1} more" if names[1:] else ""
        yield f"  {op}, in '{names[0]}'{more}{foreign.explanation(op)}"
