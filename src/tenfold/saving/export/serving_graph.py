"""The graph through which sessions use a SavedModel: TensorFlow Serving, the C API and the like.

They run the saver's restore op, then the init op, and then the tensors that signatures name.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold.base import dtypes, protos
from tenfold.core import registry
from tenfold.core.calling import ops
from tenfold.core.function_defs import LibraryWriter
from tenfold.core.functions import Function
from tenfold.core.graph import PRODUCER, Graph
from tenfold.core.operation import Operation
from tenfold.core.resources import ANONYMOUS, VariableCell
from tenfold.core.tensor import EagerTensor, to_tensor
from tenfold.frontend import structures
from tenfold.frontend.composite import SPARSE_PARTS, SparseTensor
from tenfold.frontend.specs import compose, composite_spec
from tenfold.saving.meta_graph import INIT_SIGNATURE
from tenfold.storage.bundle import OBJECT_GRAPH_KEY

PREDICT_METHOD_NAME = "tensorflow/serving/predict"
_OLDEST_CONSUMER = 12
# Nodes that stand for live objects of this process.
_UNSAVABLE = ("Capture", "FunctionCall")


def _node_name(text: str) -> str:
    return re.sub(r"^(?![A-Za-z0-9.])", "a", re.sub(r"[^\w./-]", "_", text, flags=re.ASCII))


def tensor_info(value: Any) -> Any:
    info = protos.TensorInfo(
        dtype=value.dtype.as_datatype_enum, tensor_shape=value.shape.as_proto()
    )
    if isinstance(value, SparseTensor):
        for part in SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(value, part).name)
    elif (spec := composite_spec(value)) is not None:
        parts = list(map(tensor_info, spec.split(value, False)))
        composite = {"type_spec": structures.encode_type_spec(spec), "components": parts}
        return protos.TensorInfo(composite_tensor=composite)
    else:
        info.name = value.name
    return info


class ServingGraph:
    """Fills in a `MetaGraphDef` all that is not its object graph."""

    def __init__(self, proto: Any) -> None:
        self._proto = proto
        self._graph = Graph()
        self.writer = LibraryWriter(proto.graph_def.library)
        self._shared_names: set[bytes] = set()
        self._saved: dict[str, Any] = {}
        self._restorers: list[tuple[Sequence[str], Callable[..., Any]]] = []
        self._initializers: list[Operation] = []

    def add_function(self, function: Function) -> str:
        """Its name in the library."""
        count = len(written := self._proto.graph_def.library.function)
        name = self.writer.add(function) if function.graph is not None else ""
        if not name or any(node.op in _UNSAVABLE for f in written[count:] for node in f.node_def):
            raise NotImplementedError(
                f"Tenfold cannot save {function.name}: it runs a part of a TensorFlow 1 graph "
                "that has tables, loops, branches or assignments to reference variables"
            )
        return name

    def name_resources(self, creator: Function) -> None:
        """A session finds a table by its shared name, so each needs one of its own."""
        name = self.add_function(creator)
        written = reversed(self._proto.graph_def.library.function)
        body = next(f for f in written if f.signature.name == name)
        for node in body.node_def:
            if (op := registry.find(node.op)) and "shared_name" in op.attrs:
                shared = node.attr["shared_name"]
                while shared.s in (b"", ANONYMOUS.encode(), *self._shared_names):
                    shared.s = b"%s_%d" % (shared.s or b"resource", len(self._shared_names))
                self._shared_names.add(shared.s)

    def constant(self, value: Any) -> Any:
        with self._graph.as_default():
            tensor: Any = to_tensor(value) if type(value) is not str else _strings(value)
            return ops.Const(value=np.asarray(tensor._value), dtype=tensor.dtype)

    def _placeholder(self, name: str, dtype: Any, shape: Any) -> Any:
        with self._graph.as_default():
            return ops.Placeholder(dtype=dtype, shape=shape, name=_node_name(name))

    def _handle(self, name: str, dtype: Any, shape: Any) -> Any:
        name = self._graph.unique_name(_node_name(name))
        with self._graph.as_default():
            return ops.VarHandleOp(dtype=dtype, shape=shape, shared_name=name, name=name)

    def variable(self, cell: VariableCell, key: str) -> Any:
        """The handle of a variable that the saver keeps under `key`."""
        handle = self._handle(cell.name, cell.dtype, cell.shape)
        with self._graph.as_default():
            value = ops.ReadVariableOp(handle, dtype=cell.dtype, name=f"{handle.op.name}/Read")
        self.keep([key], [value], lambda restored: ops.AssignVariableOp(handle, restored))
        return handle

    def asset(self, filename: str) -> Callable[[], Any]:
        """A way to read the asset's path. Loaders feed it once, so a variable remembers it."""
        path = self._placeholder("asset_path_initializer", dtypes.string, [])
        handle = self._handle("asset_path", dtypes.string, [])
        self._proto.asset_file_def.add(filename=filename, tensor_info={"name": path.name})
        with self._graph.as_default():
            self._initializers.append(ops.AssignVariableOp(handle, path))

        def read() -> Any:
            with self._graph.as_default():
                return ops.ReadVariableOp(handle, dtype=dtypes.string)

        return read

    def call(self, trace: Any, inputs: Sequence[Any]) -> Any:
        self.add_function(function := trace.function)
        types = [tensor.dtype.base_dtype for tensor in function.outputs]
        with self._graph.as_default():
            outputs = ops.StatefulPartitionedCall(list(inputs), f=function, Tout=types)
            for output, spec in zip(outputs, trace._output_specs, strict=False):
                output.shape = spec.shape
            return compose(trace.structured_outputs, outputs)

    def _completing(self, build: Callable[..., Any], *arguments: Any) -> Operation:
        """The last node that `build` adds."""
        with self._graph.as_default():
            build(*arguments)
        return self._graph.get_operation_by_name(next(reversed(self._graph._nodes)))

    def initialize(self, build: Callable[[], Any]) -> None:
        """What `build` adds runs once, after all that was to run once before it."""
        with self._graph.control_dependencies(self._initializers):
            self._initializers = [self._completing(build)]

    def keep(self, keys: Sequence[str], values: Sequence[Any], restore: Callable[..., Any]) -> None:
        """The saver writes `values`, and hands what it reads to `restore`."""
        self._saved.update(zip(keys, values, strict=True))
        self._restorers.append((keys, restore))

    def signature_inputs(self, key: str, signature: Any) -> list[Any]:
        definition, inputs = self._proto.signature_def[key], []
        definition.method_name = PREDICT_METHOD_NAME
        for name, spec in sorted(signature.structured_input_signature[1].items()):
            inputs.append(self._placeholder(f"{key}_{name}", spec.dtype, spec.shape))
            definition.inputs[name].CopyFrom(tensor_info(inputs[-1]))
        return inputs

    def signature_outputs(self, key: str, outputs: Mapping[str, Any]) -> None:
        for name, value in outputs.items():
            self._proto.signature_def[key].outputs[name].CopyFrom(tensor_info(value))

    def _group(self, name: str, operations: Sequence[Operation]) -> str:
        with self._graph.as_default(), self._graph.control_dependencies(operations):
            return ops.NoOp(name=name).name

    def _add_saver(self, object_graph: bytes) -> None:
        filename = self._placeholder("saver_filename", dtypes.string, [])
        saved = self._saved | {OBJECT_GRAPH_KEY: self.constant(object_graph)}
        types = [value.dtype for value in saved.values()]
        names, slices = (self.constant(_strings(x)) for x in (list(saved), [""] * len(saved)))
        with self._graph.as_default():
            tensors = ops.RestoreV2(filename, names, slices, dtypes=types)
        restored = dict(zip(saved, tensors, strict=True))
        done = [self._completing(f, *map(restored.get, keys)) for keys, f in self._restorers]
        inputs = filename, names, slices, *saved.values()
        write = self._graph.add("SaveV2", *inputs, dtypes=tuple(types))
        with self._graph.as_default(), self._graph.control_dependencies([write]):
            written = ops.Identity(filename, name="saver_written")
        saver = protos.SaverDef(
            filename_tensor_name=filename.name,
            save_tensor_name=written.name,
            restore_op_name=self._group("saver_restore", done),
            version="V2",
        )
        self._proto.saver_def.CopyFrom(saver)

    def finish(self, checkpoint: Mapping[str, tuple[Any, Any]]) -> None:
        self._add_saver(checkpoint[OBJECT_GRAPH_KEY][1])
        proto, init = self._proto, self._group("init", self._initializers)
        info = proto.signature_def[INIT_SIGNATURE].outputs[INIT_SIGNATURE]
        info.name, info.tensor_shape.unknown_rank = init, True
        proto.collection_def["saved_model_main_op"].node_list.value.append(init)
        proto.graph_def.node.extend(map(self.writer.node_def, self._graph.get_operations()))
        versions = proto.graph_def.versions
        versions.producer, versions.min_consumer = PRODUCER, _OLDEST_CONSUMER


def _strings(text: str | list[str]) -> EagerTensor:
    data = text.encode() if isinstance(text, str) else [each.encode() for each in text]
    return EagerTensor(np.array(data, object), dtypes.string)
