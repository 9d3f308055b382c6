"""The nodes of a graph, and their outputs.

A node that came from a file is decoded only when something asks for it: real models carry
thousands that never run, some of ops that we do not have.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tenfold.base import dtypes, errors, limits, protos
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core import foreign, registry
from tenfold.core.attributes import REQUIRED, as_bytes
from tenfold.core.defaults import run_in_session
from tenfold.core.file_policy import Confinement
from tenfold.core.registry import Op, argument_places
from tenfold.core.tensor import Tensor

if TYPE_CHECKING:
    from tenfold.core.functions import Function
    from tenfold.core.graph import Graph
    from tenfold.core.inference.facts import Facts

# Before this producer version, a placeholder's `shape {}` meant unknown, not scalar.
_SCALAR_PLACEHOLDERS = 22
# Attributes in which an op that we lack, such as a queue's, still lists its outputs' types.
_TYPE_LISTS = ("output_types", "component_types", "Tout", "dtypes")


@dataclass(frozen=True, eq=False)
class Origin:
    """How the nodes of one GraphDef were imported."""

    producer: int = _SCALAR_PLACEHOLDERS
    prefix: str = ""
    tensors: Mapping[SymbolicTensor, SymbolicTensor] = field(default_factory=dict)  # replacements
    controls: Mapping[Operation, Operation] = field(default_factory=dict)
    confinement: Confinement | None = field(default_factory=Confinement)


VERBATIM = Origin()


class SymbolicTensor(Tensor):
    """One output of an operation."""

    def __init__(self, op: Operation, value_index: int) -> None:
        self.op = op
        self.value_index = value_index
        self.inferred: Facts | None = None  # until its facts are first asked for
        self._hint: TensorShape | None = None

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def dtype(self) -> DType:
        return self.op.output_types[self.value_index]

    @property
    def facts(self) -> Facts:
        """What is known before it is computed."""
        if self.inferred is None:
            from tenfold.core.inference import infer_lazily

            return infer_lazily(self)
        return self.inferred

    @facts.setter
    def facts(self, facts: Facts) -> None:
        self.inferred = facts

    @property
    def shape(self) -> TensorShape:
        return self.facts.shape

    @shape.setter
    def shape(self, shape: TensorShape) -> None:
        self.inferred = self.facts._replace(shape=shape)

    @property
    def declared_shape(self) -> TensorShape:
        """The shape as far as it is known without inference, which loading has no time for."""
        if self.inferred is not None:
            return self.inferred.shape
        return self._hint or self.op.declared_shape(self.value_index)

    def hint_shape(self, shape: TensorShape) -> None:
        """What a file says of the shape. It counts where nothing else says otherwise."""
        if not self.declared_shape:
            self._hint = shape
            if self.inferred is not None:
                self.shape = shape

    def set_shape(self, shape: Any) -> None:
        """Adds to the static shape. Nothing checks it when the graph runs."""
        self.shape = self.shape.merge_with(shape)

    def consumers(self) -> list[Operation]:
        return [reader for reader, _ in self.graph.consumers(self.op, self.value_index)]

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return run_in_session(self, feed_dict, session)

    def __str__(self) -> str:
        shape = "" if self.shape.rank is None else f"shape={self.shape}, "
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"

    def __bool__(self) -> bool:
        raise errors.OperatorNotAllowedInGraphError(f"{self.name} has no value until it is run")


class Operation:
    """A node. One that is built gets `inputs`, `control_inputs` and `attrs` assigned."""

    made_at: tuple[str, int] | None = None  # the user's file and line, in a traced function
    gradient_name: str | None = None  # if it does not use the gradient of its type

    def __init__(
        self, graph: Graph, name: str, type: str, source: Any = None, origin: Origin = VERBATIM
    ) -> None:
        self.graph = graph
        self.name = name
        self.type = type
        self.source = source  # the NodeDef that it was read from
        self.origin = origin
        self.used_outputs: dict[int, SymbolicTensor] = {}  # each is made when it is asked for

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"

    def refuse(self, problem: object) -> errors.OpError:
        return errors.InvalidArgumentError.of(f"{self.type} '{self.name}': {problem}")

    @cached_property
    def definition(self) -> Op | None:
        """None for an op that we lack, or a call of a library function by its name."""
        op = registry.find(self.type)
        if op is None or self.source is None:
            return op
        return op.confined_to(self.origin.confinement)

    @cached_property
    def inputs(self) -> list[SymbolicTensor]:
        resolve, prefix, replaced = self.graph.resolve, self.origin.prefix, self.origin.tensors
        tensors = [resolve(prefix + name) for name in self.source.input if name[:1] != "^"]
        return [replaced.get(tensor, tensor) for tensor in tensors] if replaced else tensors

    @cached_property
    def control_inputs(self) -> list[Operation]:
        resolve, prefix = self.graph.resolve, self.origin.prefix
        named = [resolve(prefix + name[1:]).op for name in self.source.input if name[:1] == "^"]
        return [self.origin.controls.get(op, op) for op in named]

    def rewired(
        self, inputs: Iterable[SymbolicTensor], control_inputs: Iterable[Operation]
    ) -> Operation:
        """A copy that the graph does not list."""
        twin = copy.copy(self)
        twin.inputs, twin.control_inputs, twin.used_outputs = list(inputs), list(control_inputs), {}
        return twin

    @cached_property
    def attrs(self) -> dict[str, Any]:
        """Every attribute that the op declares, decoded and checked. Functions are `Function`s."""
        if (op := self.definition) is None:
            refusal = f"Tenfold cannot run the op {self.type} ('{self.name}')"
            raise errors.NotFoundError.of(refusal + foreign.explanation(self.type))
        try:
            given = {}
            for name, value in self.source.attr.items():
                if name in op.attrs:
                    given[name] = op.attrs[name].decode(value)
                elif name[:1] != "_":
                    raise ValueError(f"the op has no attribute {name}")
            for name in op.function_attrs:
                if op.attrs[name].is_list:
                    given[name] = tuple(self.graph.library[f.name] for f in given.get(name, ()))
                elif name in given:
                    given[name] = self.graph.library[given[name].name]
            old = self.origin.producer < _SCALAR_PLACEHOLDERS and self.type == "Placeholder"
            if old and "shape" in given and given["shape"].rank == 0:
                del given["shape"]
            if "frame_name" in given:
                given["frame_name"] = self.origin.prefix + given["frame_name"]
            for name in op.counting_attrs:
                limits.OPERANDS.check(given.get(name, 0), f"{self.type} '{self.name}'")
            return op.complete(given)
        except (ValueError, TypeError) as problem:
            raise self.refuse(problem) from None

    @cached_property
    def callee(self) -> Function | None:
        """The function that this node does nothing but call."""
        if self.type in ("PartitionedCall", "StatefulPartitionedCall"):
            return self.attrs["f"]
        if self.type in self.graph.library:
            return self.graph.library.instance(self.type, self.source.attr)
        return None

    @property
    def is_known(self) -> bool:
        """Whether it is an op that we have, or a call. Of any other, the outputs are a guess."""
        return self.definition is not None or self.callee is not None

    @cached_property
    def output_types(self) -> list[DType]:
        if self.type in self.graph.library and self.callee is not None:
            return [tensor.dtype for tensor in self.callee.outputs]
        for name in _TYPE_LISTS if self.definition is None else ():
            if name in self.source.attr:
                return list(map(dtypes.from_enum, self.source.attr[name].list.type))
        attrs = self.attrs
        assert self.definition is not None
        return [
            dtype._as_ref if arg.is_ref else dtype
            for arg in self.definition.outputs
            for dtype in arg.types(attrs)
        ]

    def output(self, index: int) -> SymbolicTensor:
        if index not in self.used_outputs:
            self.used_outputs[index] = SymbolicTensor(self, index)
        return self.used_outputs[index]

    @property
    def outputs(self) -> list[SymbolicTensor]:
        return [self.output(index) for index in range(len(self.output_types))]

    def values(self) -> tuple[SymbolicTensor, ...]:
        return tuple(self.outputs)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        run_in_session(self, feed_dict, session)

    def first_output_of(self, argument: str) -> int:
        """Where the output argument of this name starts among the outputs."""
        if self.type in self.graph.library:
            return self.graph.library.output_names(self.type).index(argument)
        if (op := self.definition) is None:
            return 0
        names = [arg.name for arg in op.outputs]
        if argument not in names:
            raise self.refuse(f"the op has no output {argument}")
        if (position := names.index(argument)) == 0:
            return 0
        place = argument_places(op.outputs, self.attrs)[position]
        return place.start if isinstance(place, slice) else place

    def infer(self) -> None:
        """Works out the outputs' shapes now, and raises ValueError if the inputs do not fit."""
        from tenfold.core.inference import infer

        infer(self)

    def declared_shape(self, index: int) -> TensorShape:
        """What the node itself says of an output's shape."""
        if self.type == "Const" and self.attrs["dtype"].is_numpy_compatible:
            return TensorShape(self.attrs["value"].shape)
        if self.type.startswith(("Placeholder", "Variable")) and self.definition is not None:
            return self.attrs.get("shape", TensorShape(None))
        if self.source is not None and "_output_shapes" in self.source.attr:
            hints = self.source.attr["_output_shapes"].list.shape
            if index < len(hints):
                return TensorShape(hints[index])
        return TensorShape(None)

    @cached_property
    def device(self) -> str:
        """What the node asks for. It runs where its function or session does."""
        return "" if self.source is None else self.source.device

    def encoded_attrs(self) -> dict[str, Any]:
        """As the node's file has them, with defaults for those that it leaves out."""
        encoded = {} if self.source is None else dict(self.source.attr)
        for name, attr in self.definition.attrs.items() if self.definition else ():
            value = self.attrs[name] if self.source is None else attr.fallback
            if name not in encoded and value is not None and value is not REQUIRED:
                encoded[name] = attr.encode(value)
        if self.source is not None and self.type in ("Enter", "RefEnter"):
            encoded["frame_name"] = protos.AttrValue(s=as_bytes(self.attrs["frame_name"]))
        if self.source is not None and self.type == "Placeholder":
            encoded["shape"] = protos.AttrValue(shape=self.attrs["shape"].as_proto())
        return encoded

    def get_attr(self, name: str) -> Any:
        """Types are `DType`s, strings are bytes, and shapes and tensors are protocol buffers."""
        if (value := self.encoded_attrs().get(name)) is None:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        if (kind := value.WhichOneof("value")) not in ("list", None):
            return dtypes.from_enum(value.type) if kind == "type" else getattr(value, kind)
        for descriptor, items in value.list.ListFields():
            return list(map(dtypes.from_enum, items) if descriptor.name == "type" else items)
        return []

    @property
    def node_def(self) -> Any:
        node = protos.NodeDef(
            name=self.name, op=self.type, device=self.device, attr=self.encoded_attrs()
        )
        if self.source is not None and self.source.HasField("experimental_type"):
            node.experimental_type.CopyFrom(self.source.experimental_type)
        node.input.extend(tensor.name.removesuffix(":0") for tensor in self.inputs)
        node.input.extend(f"^{op.name}" for op in self.control_inputs)
        if self.origin.prefix and "_class" in node.attr:
            groups, scope = node.attr["_class"].list.s, b"loc:@" + self.origin.prefix.encode()
            groups[:] = [group.replace(b"loc:@", scope, 1) for group in groups]
        return node
