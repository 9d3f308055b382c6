"""Describing a node piece by piece, and adding it to a graph."""

from __future__ import annotations

from typing import Any

from tenfold.base import dtypes, errors, protos
from tenfold.core.attributes import as_bytes
from tenfold.core.editing.graph import BUILT, EditableGraph, output_of, refuse
from tenfold.core.op_defs import signature_of
from tenfold.core.operation import Operation, SymbolicTensor


class NodeBuilder:
    """Nothing is checked until `finish`. An item of `inputs` is a tensor, or a list of them."""

    def __init__(self, graph: EditableGraph, type: str, name: str) -> None:
        self.graph = graph
        self.node = protos.NodeDef(name=name, op=type)
        self.inputs: list[SymbolicTensor | list[SymbolicTensor]] = []
        self.control_inputs: list[Operation] = []
        self.problems: list[str] = []

    def set_attr(self, name: str, value: Any) -> None:
        """`value` is an `AttrValue`. Only colocation may be given two different ones."""
        if name != "_class" and name in self.node.attr and self.node.attr[name] != value:
            self.problems.append(f"the attribute {name} has two different values")
        self.node.attr[name].CopyFrom(value)

    def colocate_with(self, other: Operation) -> None:
        groups = self.node.attr["_class"].list.s
        groups[:] = sorted({*groups, b"loc:@" + as_bytes(other.name)})

    def finish(self) -> Operation:
        """Deduces attributes from the inputs, checks the node and infers its shapes."""
        name = self.node.name
        try:
            with self.graph.changing():
                if not name or ":" in name or name[0] == "^":
                    raise ValueError("a name cannot be empty, start with ^ or have a colon")
                return self._add(signature_of(self.node.op, self.graph.library))
        except (errors.NotFoundError, errors.OutOfRangeError) as problem:
            raise refuse(f"{self.node.op} '{name}': {problem}") from None
        except (ValueError, TypeError) as problem:
            is_named = f"'{name}'" in str(problem)
            raise refuse(f"{self.node.op} '{name}': " * (not is_named) + str(problem)) from None

    def _add(self, signature: Any) -> Operation:
        if len(self.inputs) != len(signature.input_arg):
            raise ValueError(f"it needs {len(signature.input_arg)} inputs, not {len(self.inputs)}")
        pairs = zip(signature.input_arg, self.inputs, strict=True)
        inputs = [tensor for arg, given in pairs for tensor in self._matched(arg, given)]
        self.graph.require_own([*inputs, *self.control_inputs])
        if self.problems:
            raise ValueError("; ".join(self.problems))

        # As in TensorFlow, an attribute that the op lacks is kept and means nothing.
        node, declared = self.node, {attr.name for attr in signature.attr}
        open_attrs = {k for k, value in node.attr.items() if value.HasField("placeholder")}
        withheld = {k: protos.AttrValue() for k in node.attr if k not in declared - open_attrs}
        for key, value in withheld.items():
            value.CopyFrom(node.attr.pop(key))
        self.graph.add_nodes([node], BUILT)
        operation = self.graph.get_operation_by_name(node.name)
        operation.inputs = inputs
        operation.control_inputs = list(dict.fromkeys(self.control_inputs))
        if open_attrs:
            _leave_open(operation, open_attrs)
        elif operation.callee is None or operation.definition is not None:
            operation.attrs  # noqa: B018  (decoding checks them)
            operation.infer()
        for key, value in withheld.items():
            node.attr[key].CopyFrom(value)
        return operation

    def _matched(self, arg: Any, given: Any) -> list[SymbolicTensor]:
        """The tensors for one argument. Sets the attributes that they imply."""
        is_list = bool(arg.number_attr or arg.type_list_attr)
        if is_list != isinstance(given, list):
            raise ValueError(f"{arg.name} must be {'a list' if is_list else 'one tensor'}")
        tensors = [output_of(x.op, x.value_index) for x in (given if is_list else [given])]
        types = [tensor.dtype.base_dtype.as_datatype_enum for tensor in tensors]
        if arg.number_attr:
            self.set_attr(arg.number_attr, protos.AttrValue(i=len(tensors)))
        if arg.type_list_attr:
            self.set_attr(arg.type_list_attr, protos.AttrValue(list={"type": types}))
        for tensor, found in zip(tensors, types, strict=True):
            if arg.type_attr and arg.type_attr not in self.node.attr:
                self.node.attr[arg.type_attr].type = found
            wanted = self.node.attr[arg.type_attr].type if arg.type_attr else arg.type or found
            if found != wanted:
                wanted = dtypes.from_enum(wanted).name
                raise ValueError(f"{arg.name} must be {wanted}, but is {tensor.dtype.name}")
            if arg.is_ref and not tensor.dtype._is_ref_dtype:
                raise ValueError(f"{arg.name} must be a reference, but is {tensor.dtype.name}")
        return tensors


def _leave_open(operation: Operation, names: set[str]) -> None:
    """Readies a node for a function whose caller gives these attributes."""
    if (op := operation.definition) is not None:
        given = operation.source.attr
        attrs = {k: op.attrs[k].decode(given[k]) for k in op.attrs if k in given}
        if any(names & {arg.type, arg.number} for arg in op.outputs):
            raise errors.UnimplementedError.of("a placeholder cannot decide a node's output types")
        operation.attrs = {k: attr.fallback for k, attr in op.attrs.items()} | attrs
