"""Writes functions, and those that they call, as the `FunctionDef`s of a library."""

from __future__ import annotations

import copy
import itertools
import re
from collections.abc import Container
from typing import Any

from tenfold.base import protos
from tenfold.core.backprop import CustomOp
from tenfold.core.functions import Function, functions_in
from tenfold.core.graph import Library
from tenfold.core.operation import Operation, SymbolicTensor

# What a node asks for until its custom gradient is written too. Nothing is registered under it.
_UNSAVED = b"CustomGradient-unsaved"


def _function_references(node: Any) -> list[Any]:
    values = node.attr.values()
    return [v.func for v in values if v.HasField("func")] + [f for v in values for f in v.list.func]


def _shapes(tensors: Any) -> Any:
    return protos.AttrValue(list={"shape": [tensor.shape.as_proto() for tensor in tensors]})


def unused_name(name: str, taken: Container[str], first: int = 1) -> str:
    numbered = (f"{name}_{number}" for number in itertools.count(first))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _argument_name(name: str, taken: set[str]) -> str:
    plain = re.sub(r"^(?![a-z])", "a", re.sub(r"[^a-z0-9]", "_", name.lower()))
    taken.add(chosen := unused_name(plain, taken))
    return chosen


def body_reference(tensor: SymbolicTensor) -> str:
    """`node:argument:index`, as a function's body names a tensor."""
    operation, index = tensor.op, tensor.value_index
    if operation.definition is None:
        return f"{operation.name}:{operation.graph.library.output_names(operation.type)[index]}:0"
    for arg in operation.definition.outputs:
        if index < (count := len(arg.types(operation.attrs))):
            break
        index -= count
    return f"{operation.name}:{arg.name}:{index}"


class LibraryWriter:
    """Fills `library`, a `FunctionDefLibrary`. Functions that share a name are told apart."""

    def __init__(self, library: Any, present: Library | None = None) -> None:
        """`library` already has the definitions of `present`."""
        self.library = library
        self._present = present
        self.names: dict[Function, str] = {}
        self._taken = {definition.signature.name for definition in library.function}

    def add(self, function: Function) -> str:
        """Writes `function` unless it is there, and gives its name in the library."""
        loaded = function.graph if function.definition is not None else None
        if loaded is not None and loaded.library is self._present:
            return function.name
        if function not in self.names:
            name = function.name
            while name in self._taken:
                name += "_0"
            self._taken.add(name)
            self.names[function] = name
            if loaded is None:
                definition = self._encode(function)
            else:
                definition = self._copy(function.definition, loaded.library)
            definition.signature.name = name
            self.library.function.append(definition)
        return self.names[function]

    def node_def(self, operation: Operation) -> Any:
        """The operation's `NodeDef`. The functions that it names are added to the library."""
        node, op = operation.node_def, operation.definition
        if isinstance(op, CustomOp):
            node.attr["_gradient_op_type"].s = _UNSAVED
        if operation.source is not None or op is None:
            if operation.graph.library is not self._present:
                self._follow(node, operation.graph.library)
        elif op.function_attrs:
            names = {f.name: self.add(f) for f in functions_in(op, operation.attrs)}
            for reference in _function_references(node):
                reference.name = names[reference.name]
        return node

    def _follow(self, node: Any, library: Library) -> None:
        asked = node.attr.get("_gradient_op_type")
        if asked is not None and asked.s.startswith(b"CustomGradient-"):
            asked.s = _UNSAVED  # Here its name could be that of another gradient.
        if node.op in library:
            node.op = self.add(library[node.op])
        for reference in _function_references(node):
            if reference.name in library:
                reference.name = self.add(library[reference.name])

    def _copy(self, original: Any, library: Library) -> Any:
        definition = copy.deepcopy(original)
        for node in definition.node_def:
            self._follow(node, library)
        return definition

    def _encode(self, function: Function) -> Any:
        definition = protos.FunctionDef()
        signature, operations = definition.signature, function.operations()
        signature.is_stateful = function.stateful
        taken = {operation.name for operation in operations}
        arguments = {}
        for place, tensor in enumerate(function.inputs):
            arguments[tensor] = name = _argument_name(tensor.op.name, taken)
            arg = signature.input_arg.add(name=name, type=tensor.dtype.base_dtype.as_datatype_enum)
            attrs = definition.arg_attr[place].attr
            attrs["_output_shapes"].CopyFrom(_shapes([tensor]))
            attrs["_user_specified_name"].s = tensor.op.name.encode()
            if (cell := getattr(tensor, "cell", None)) is not None:
                arg.handle_data.add(dtype=cell.dtype.as_datatype_enum, shape=cell.shape.as_proto())
        definition.attr["_input_shapes"].CopyFrom(_shapes(function.inputs))
        for operation in operations:
            node = self.node_def(operation)
            node.input[:] = [arguments.get(x) or body_reference(x) for x in operation.inputs]
            node.input.extend(f"^{op.name}" for op in operation.control_inputs if op in operations)
            if operation.callee is not None or operation.type == "ReadVariableOp":
                node.attr["_output_shapes"].CopyFrom(_shapes(operation.outputs))
            definition.node_def.append(node)
        for tensor in function.outputs:
            name = _argument_name(tensor.op.name, taken)
            signature.output_arg.add(name=name, type=tensor.dtype.base_dtype.as_datatype_enum)
            definition.ret[name] = arguments.get(tensor) or body_reference(tensor)
        for target in function.targets:
            signature.control_output.append(target.name)
            definition.control_ret[target.name] = target.name
        return definition
