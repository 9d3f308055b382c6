"""Ops as `OpDef`s, and the `ApiDef`s from which other languages generate their wrappers."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tenfold.base import errors, protos
from tenfold.core import registry
from tenfold.core.attributes import REQUIRED
from tenfold.core.graph import Library
from tenfold.core.registry import Arg, Op

# Files of ApiDefs write long text as `field: <<END`, some lines, and `END`.
_LONG_TEXT = re.compile(r": *<<(\w+)\n(.*?)\n?^\1", re.DOTALL | re.MULTILINE)
_NOT_REPLACED = ("in_arg", "out_arg", "attr", "description_prefix", "description_suffix")


def _arg_def(arg: Arg) -> dict[str, Any]:
    fields = {"name": arg.name, "number_attr": arg.number, "is_ref": arg.is_ref}
    if isinstance(arg.type, str):
        return fields | {"type_list_attr" if arg.is_mixed else "type_attr": arg.type}
    return fields | {"type": arg.type.as_datatype_enum}


@lru_cache(4096)
def op_def(op: Op) -> Any:
    """The `OpDef`, which the caller must not change."""
    if op.declared is not None:
        return op.declared
    definition = protos.OpDef(
        name=op.name,
        input_arg=map(_arg_def, op.inputs),
        output_arg=map(_arg_def, op.outputs),
        # TensorFlow does not count changing a reference as having state.
        is_stateful=op.stateful and not any(arg.is_ref for arg in op.inputs),
    )
    for name, attr in op.attrs.items():
        kind = f"list({attr.kind.name})" if attr.is_list else attr.kind.name
        added = definition.attr.add(name=name, type=kind)
        if attr.fallback is not REQUIRED and attr.fallback is not None:
            added.default_value.CopyFrom(attr.encode(attr.fallback))
        if attr.allowed:
            added.allowed_values.CopyFrom(attr.listed().encode(attr.allowed))
    return definition


def op_list(ops: Iterable[Op]) -> Any:
    return protos.OpList(op=map(op_def, ops))


def signature_of(name: str, library: Library) -> Any:
    """The `OpDef` of a function in `library`, or else of an op."""
    return library.definitions[name].signature if name in library else op_def(registry.get(name))


def _plain_api_def(op: Any) -> Any:
    def parts(items: Any) -> list[dict[str, str]]:
        return [{"name": x.name, "rename_to": x.name, "description": x.description} for x in items]

    api = protos.ApiDef(
        graph_op_name=op.name,
        visibility="VISIBLE",
        endpoint=[{"name": op.name}],
        in_arg=parts(op.input_arg),
        out_arg=parts(op.output_arg),
        attr=parts(op.attr),
        arg_order=[arg.name for arg in op.input_arg],
        summary=op.summary,
        description=op.description,
    )
    for attr, declared in zip(api.attr, op.attr, strict=True):
        if declared.HasField("default_value"):
            attr.default_value.CopyFrom(declared.default_value)
    return api


def _overwrite(old: Any, new: Any) -> None:
    """Gives `old` the fields that are set in `new`. Lists are replaced, not joined."""
    fields = {f.name: value for f, value in new.ListFields() if f.name not in _NOT_REPLACED}
    for name in fields:
        old.ClearField(name)
    old.MergeFrom(type(new)(**fields))


def _merge(old: Any, new: Any) -> None:
    op = old.graph_op_name
    if new.arg_order and sorted(new.arg_order) != sorted(old.arg_order):
        raise errors.FailedPreconditionError.of(f"{op}'s arg_order must list each input once")
    for group in ("in_arg", "out_arg", "attr"):
        known = {item.name: item for item in getattr(old, group)}
        for item in getattr(new, group):
            if item.name not in known:
                raise errors.FailedPreconditionError.of(f"{op} has no {group} {item.name}")
            _overwrite(known[item.name], item)
    _overwrite(old, new)
    if new.description_prefix:
        old.description = f"{new.description_prefix}\n{old.description}"
    if new.description_suffix:
        old.description += f"\n{new.description_suffix}"


def _quoted(found: re.Match[str]) -> str:
    escaped = found[2].replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f': "{escaped}"'


class ApiDefMap:
    """An `ApiDef` for each op of an `OpList`. Changes come first, and then lookups."""

    def __init__(self, ops: Any) -> None:
        self._definitions = {op.name: _plain_api_def(op) for op in ops.op}
        self._was_read = False

    def put(self, text: str) -> None:
        """Applies `ApiDefs` in text format. Later values win, and unknown ops are ignored."""
        if self._was_read:
            raise errors.FailedPreconditionError.of("an ApiDefMap cannot change once it is read")
        data = _LONG_TEXT.sub(_quoted, text).encode()
        refusal = errors.InvalidArgumentError.of
        changes = protos.parse(data, protos.ApiDefs, source="the text", text=True, refusal=refusal)
        for change in changes.op:
            if change.graph_op_name in self._definitions:
                _merge(self._definitions[change.graph_op_name], change)

    def get(self, name: str) -> Any | None:
        self._was_read = True
        return self._definitions.get(name)
