"""A node's attributes and arguments, for callers that must ask for kinds and sizes first."""

from __future__ import annotations

from typing import Any, NamedTuple

from tenfold.base.dtypes import DType
from tenfold.core.attributes import KINDS
from tenfold.core.editing.graph import refuse
from tenfold.core.operation import Operation

_KIND_NAMES = {kind.field: kind.name for kind in KINDS.values()} | {"placeholder": "placeholder"}


class Metadata(NamedTuple):
    kind: str  # as in an OpDef, of a list's items; "placeholder"; or empty if nothing says
    list_size: int | None  # None unless it is a list
    total_size: int | None  # the bytes of strings, or the ranks of shapes


def attr_names(operation: Operation) -> list[str]:
    return sorted(operation.encoded_attrs())


def attr_value(operation: Operation, name: str) -> Any:
    """The `AttrValue`, which the caller must not change."""
    if (value := operation.encoded_attrs().get(name)) is None:
        raise refuse(f"Operation '{operation.name}' has no attr named '{name}'.")
    return value


def _contents(operation: Operation, name: str) -> tuple[str, bool, list[Any]]:
    value = attr_value(operation, name)
    if (field := value.WhichOneof("value")) not in ("list", None):
        return _KIND_NAMES[field], False, [getattr(value, field)]
    for descriptor, items in value.list.ListFields():
        return _KIND_NAMES[descriptor.name], True, list(items)
    declared = operation.definition.attrs.get(name) if operation.definition else None
    return declared.kind.name if declared else "", True, []


def attr_metadata(operation: Operation, name: str) -> Metadata:
    kind, is_list, items = _contents(operation, name)
    total = None
    if kind == "string" and items:
        total = sum(map(len, items))
    elif kind == "shape" and items and (is_list or not items[0].unknown_rank):
        total = sum(len(shape.dim) for shape in items)
    return Metadata(kind, len(items) if is_list else None, total)


def attr_items(operation: Operation, name: str, kind: str, is_list: bool) -> list[Any]:
    """An attribute's one or several values, as in its `AttrValue`, if it is of that kind."""
    found, is_several, items = _contents(operation, name)
    if is_several != is_list or (items and found != kind):
        shown = [f"list({k})" if many else k for k, many in ((found, is_several), (kind, is_list))]
        raise refuse(f"the attribute {name} of '{operation.name}' is a {', not a '.join(shown)}")
    return items


def argument_length(operation: Operation, name: str, of_outputs: bool) -> int:
    """How many tensors one of a node's arguments has."""
    lengths: dict[str, int] = {}
    if (op := operation.definition) is not None:
        arguments = op.outputs if of_outputs else op.inputs
        lengths = {arg.name: len(arg.types(operation.attrs)) for arg in arguments}
    elif operation.callee is not None:
        signature = operation.callee.definition.signature
        lengths = {x.name: 1 for x in (signature.output_arg if of_outputs else signature.input_arg)}
    if name not in lengths:
        raise refuse(f"'{operation.name}' has no {'output' if of_outputs else 'input'} '{name}'")
    return lengths[name]


def input_types(operation: Operation) -> list[DType]:
    """What the node takes, which is a reference only where it needs one."""
    if (op := operation.definition) is None:
        return [tensor.dtype.base_dtype for tensor in operation.inputs]
    attrs = operation.attrs
    return [x._as_ref if arg.is_ref else x for arg in op.inputs for x in arg.types(attrs)]
