"""`tf.saved_model.save`: an object graph, its functions, its checkpoint and its assets."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tenfold.base import protos
from tenfold.core import registry
from tenfold.core.attributes import REQUIRED
from tenfold.frontend import structures, tracking
from tenfold.frontend.resources import Asset, TrackableResource
from tenfold.frontend.tracing import inside_function
from tenfold.frontend.tracking import SAVED_MODEL
from tenfold.frontend.variable import Variable
from tenfold.runtime.collectives.workers import joined
from tenfold.saving import formats
from tenfold.saving.export import functions
from tenfold.saving.export.gradients import GradientWriter
from tenfold.saving.export.serving_graph import ServingGraph
from tenfold.saving.loaded import OWN_TENSORS, LoadedObject
from tenfold.saving.object_graph import ObjectGraph, state_of
from tenfold.saving.signatures import Signatures
from tenfold.storage.filesystems import copy, file_system, together, uris
from tenfold.storage.writer import delete_bundle, write_bundle

# The release whose files ours are like.
_FORMAT_RELEASE = "2.22.0"
_FINGERPRINT = "fingerprint.pb"
_CONTAINERS = {list: "list", tuple: "tuple", dict: "dict"}


@dataclass
class SaveOptions:
    """Aliases, tags and custom gradients are heeded. The rest concern what Tenfold lacks."""

    namespace_whitelist: Any = None
    save_debug_info: bool = False
    function_aliases: dict[str, Any] | None = None
    experimental_debug_stripper: bool = False
    experimental_io_device: str | None = None
    experimental_variable_policy: Any = None
    experimental_custom_gradients: bool = True
    experimental_image_format: bool = False
    experimental_skip_saver: bool = False
    experimental_sharding_callback: Any = None
    extra_tags: Iterable[str] | None = None


class _Export:
    """The meta graph of the objects under `root`."""

    def __init__(self, root: Any, signatures: Signatures, gradients: bool) -> None:
        self.objects = ObjectGraph(root, {"signatures": signatures}, SAVED_MODEL)
        # Tracing may make variables, so all is traced before the objects are counted for good.
        for item in filter(tracking.is_function, self.objects.objects):
            functions.traces_of(item)
        self.objects = ObjectGraph(root, {"signatures": signatures}, SAVED_MODEL)
        self.proto = protos.MetaGraphDef()
        self.graph = ServingGraph(self.proto)
        self.assets: dict[str, str] = {}  # the source of each, by its name in the model
        self.tensors = self.objects.tensors()
        self._nodes = self.proto.object_graph_def.nodes
        self._holders: dict[int, int] = {}  # the node of each value that a function may capture
        self._stand_ins: dict[int, Any] = {}  # each such node in the serving graph
        self._constants: list[Any] = []  # kept, so that no other value gets the id of one
        self._describe()
        for key, signature in signatures.items():
            outputs = self._call(signature, *self.graph.signature_inputs(key, signature))
            self.graph.signature_outputs(key, outputs)
        if gradients:
            GradientWriter(self.proto, self._holder).add_all(self.graph.writer)
        self.graph.finish(self.tensors)
        _strip_defaults(self.proto.graph_def)

    def _describe(self) -> None:
        numbered = list(enumerate(self.objects.objects))
        for number, item in numbered:
            self._nodes.add(**self.objects.links(number))
            if isinstance(item, Variable):
                self._add_variable(number, item)
            elif isinstance(item, Asset):
                self._add_asset(number, item)
            elif isinstance(item, TrackableResource):
                self._nodes[number].resource.SetInParent()
                self._holders[id(item.resource_handle._value)] = number
            elif not tracking.is_function(item):
                self._nodes[number].user_object.CopyFrom(_description(item))
        for number, item in numbered:
            if tracking.is_function(item):
                self._add_function(self._nodes[number], item)
        # Inner resources first, since an outer one may use them.
        for number, item in reversed(numbered):
            if isinstance(item, TrackableResource):
                self._stand_in(number)
                self.graph.initialize(partial(self._call, self._method(number, "_initialize")))
        for number, item in numbered:
            if not isinstance(item, Variable) and state_of(item):
                self._add_state(number, item)

    def _add_variable(self, number: int, variable: Variable) -> None:
        cell = variable.handle._value
        saved = protos.SavedVariable(
            dtype=cell.dtype.as_datatype_enum,
            shape=cell.shape.as_proto(),
            trainable=variable.trainable,
            synchronization=variable.synchronization.value,
            aggregation=variable.aggregation.value,
            name=variable.name.removesuffix(":0"),
        )
        self._nodes[number].variable.CopyFrom(saved)
        self._holders.setdefault(id(cell), number)
        key = self.objects.key(number, tracking.VARIABLE_VALUE)
        self._stand_ins[number] = self.graph.variable(cell, key)

    def _add_asset(self, number: int, asset: Asset) -> None:
        source = os.fsdecode(asset.asset_path.numpy())
        name = stem = os.path.basename(os.path.normpath(source))
        count = 0
        while self.assets.setdefault(name, source) != source:
            name = f"{stem}{(count := count + 1)}"
        self._nodes[number].asset.asset_file_def_index = len(self.proto.asset_file_def)
        self._holders[id(asset.asset_path._value)] = number
        self._stand_ins[number] = self.graph.asset(name)

    def _add_function(self, node: Any, function: Any) -> None:
        spec = functions.function_spec(function)
        if functions.is_concrete(function):
            keywords, positional = functions.flat_parameters(function)
            saved = protos.SavedBareConcreteFunction(
                concrete_function_name=self._add_trace(function),
                argument_keywords=keywords,
                allowed_positional_arguments=positional,
                function_spec=spec,
            )
            node.bare_concrete_function.CopyFrom(saved)
        else:
            names = list(map(self._add_trace, functions.traces_of(function)))
            node.function.CopyFrom(
                protos.SavedFunction(concrete_functions=names, function_spec=spec)
            )

    def _add_trace(self, trace: Any) -> str:
        trace = trace._standalone
        name = self.graph.add_function(trace.function)
        described = self.proto.object_graph_def.concrete_functions
        if name not in described:
            saved = protos.SavedConcreteFunction(
                bound_inputs=self._captures(trace),
                canonicalized_input_signature=structures.encode(trace.structured_input_signature),
                output_signature=structures.encode(trace.structured_outputs),
            )
            described[name].CopyFrom(saved)
        return name

    def _captures(self, trace: Any) -> list[int]:
        return [self._holder(trace.name, tensor) for tensor in trace.captured_inputs]

    def _holder(self, function: str, tensor: Any) -> int:
        """The node of what a function captures. A plain tensor becomes a node of its own."""
        if id(value := tensor._value) not in self._holders:
            if not tensor.dtype.is_numpy_compatible:
                what = getattr(value, "name", type(value).__name__)
                raise AssertionError(
                    f"Tried to export the function {function}, which references an "
                    f"'untracked' resource ({what}). A variable or table that a function uses "
                    "must be an attribute of the saved object, or of an object within it."
                )
            number = self._holders[id(value)] = len(self._nodes)
            self._stand_ins[number] = constant = self.graph.constant(tensor)
            self._constants.append(value)
            self._nodes.add(constant={"operation": constant.op.name})
        return self._holders[id(value)]

    def _method(self, number: int, name: str) -> Any:
        return functions.traces_of(self.objects.children[number][name])[0]

    def _stand_in(self, number: int) -> Any:
        if number not in self._stand_ins:
            create = self._method(number, "_create_resource")
            self.graph.name_resources(create.function)
            self._stand_ins[number] = self._call(create)
        found = self._stand_ins[number]
        return found() if callable(found) else found

    def _call(self, trace: Any, *inputs: Any) -> Any:
        """The results of `trace` in the serving graph."""
        return self.graph.call(trace, [*inputs, *map(self._stand_in, self._captures(trace))])

    def _add_state(self, number: int, item: Any) -> None:
        """Gives an object with tensors of its own the functions that save and restore them."""
        state, shared = state_of(item), item._saveable_name
        save, restore = functions.state_functions(item, state)
        saveable = self._nodes[number].saveable_objects[shared or OWN_TENSORS]
        saveable.save_function, saveable.restore_function = len(self._nodes), len(self._nodes) + 1
        for node, function in [(self._nodes.add(), save), (self._nodes.add(), restore)]:
            self._add_function(node, function)
        names = sorted(state)
        if shared:
            key = self.graph.constant(self.objects.key(number))
            values = [part["tensor"] for part in self._call(save, key)]
        else:
            values = list(map(self._call(save).get, names))
        keys = [self.objects.key(number, name) for name in names]
        self.graph.keep(keys, values, partial(self._call, restore))


def _description(item: Any) -> Any:
    if isinstance(item, LoadedObject):
        return item._self_saved.description
    if tracking.is_container(item):
        (kind,) = [name for base, name in _CONTAINERS.items() if isinstance(item, base)]
        identifier = f"trackable_{kind}_wrapper"
    else:
        identifier = item._object_identifier
    return protos.SavedUserObject(identifier=identifier, version={"producer": 1, "min_consumer": 1})


def _strip_defaults(graph_def: Any) -> None:
    """An older TensorFlow refuses attributes that it does not know, whatever their values."""
    bodies = [function.node_def for function in graph_def.library.function]
    defaults: dict[str, list[tuple[str, Any]]] = {}
    for node in [node for nodes in (graph_def.node, *bodies) for node in nodes]:
        if node.op not in defaults:
            op = registry.find(node.op)
            defaults[node.op] = [
                (name, attr.encode(attr.fallback))
                for name, attr in (op.attrs.items() if op else ())
                if attr.fallback is not REQUIRED and attr.fallback is not None
            ]
        for name, value in defaults[node.op]:
            if name in node.attr and node.attr[name] == value:
                del node.attr[name]


def _copy_asset(source: str, target: str) -> None:
    origin = file_system(source)
    if (found := origin.lookup(source)) is None:
        # TensorFlow saves such a model too, and some that it wrote can only be saved again so.
        return warnings.warn(f"the asset {source} does not exist, and is left out", stacklevel=4)
    if not found.is_directory:
        return copy(source, target)
    file_system(target).create_dirs(target)
    for name in origin.children(source):
        _copy_asset(uris.join(source, name), uris.join(target, name))


def _write(folder: str, export: _Export, graph: bytes) -> None:
    graph_file, prefix = formats.GRAPH_FILES[0], uris.join(folder, "variables", "variables")

    @together(folder, graph_file)
    def write() -> None:
        files = file_system(folder)
        for name in formats.GRAPH_FILES[1], _FINGERPRINT:  # They would be an older model's.
            files.discard(uris.join(folder, name))
        delete_bundle(prefix)
        write_bundle(prefix, export.tensors)
        files.create_dirs(assets := uris.join(folder, "assets"))
        for name, source in export.assets.items():
            _copy_asset(source, uris.join(assets, name))
        files.write(uris.join(folder, graph_file), graph)

    joined().write_once(write, uris.join(folder, graph_file), f"{prefix}.index")


def save(obj: Any, export_dir: Any, signatures: Any = None, options: Any = None) -> None:
    """Writes `obj`, with the variables and functions that it leads to, as a SavedModel.

    `signatures` is a function for servers to call, or a dict of them.
    """
    if inside_function():
        raise AssertionError("tf.saved_model.save cannot be called inside a traced function")
    if not isinstance(obj, tracking.Trackable):
        raise ValueError(
            f"Expected an object of type `Trackable`, such as a tf.Module, to save, "
            f"but got a {type(obj).__name__}"
        )
    options = options or SaveOptions()
    signatures = functions.signatures_of(obj, signatures)
    export = _Export(obj, signatures, options.experimental_custom_gradients)
    info = export.proto.meta_info_def
    info.tags.extend(dict.fromkeys(["serve", *(options.extra_tags or ())]))
    info.tensorflow_version, info.tensorflow_git_version = _FORMAT_RELEASE, "tenfold"
    info.stripped_default_attrs = True
    for alias, function in (options.function_aliases or {}).items():
        for trace in functions.traces_of(function):
            info.function_aliases[export.graph.add_function(trace.function)] = alias
    model = protos.SavedModel(saved_model_schema_version=1, meta_graphs=[export.proto])
    _write(os.fsdecode(export_dir), export, model.SerializeToString(deterministic=True))
