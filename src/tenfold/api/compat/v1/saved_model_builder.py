"""Writing a SavedModel from a session, and describing its signatures."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

import tenfold as tf
from tenfold.api import saved_model as names
from tenfold.api.compat.v1 import graphs
from tenfold.base import protos
from tenfold.core.graph import get_default_graph
from tenfold.frontend.composite import SPARSE_PARTS, SparseTensor
from tenfold.saving.export.serving_graph import tensor_info
from tenfold.saving.graph_files import export_meta_graph, write_graph
from tenfold.saving.saver import Saver

MAIN_OP_KEY, LEGACY_INIT_OP_KEY = "saved_model_main_op", "legacy_init_op"


def build_tensor_info(tensor: Any) -> Any:
    """The `TensorInfo` that names a tensor of a graph."""
    if tf.executing_eagerly():
        raise RuntimeError("`build_tensor_info` is not supported in eager execution.")
    return tensor_info(tensor._as_graph_element() if isinstance(tensor, tf.Variable) else tensor)


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Any = None, import_scope: str | None = None
) -> Any:
    """The dense or sparse tensor that a `TensorInfo` names."""

    def find(name: str) -> Any:
        whole = f"{import_scope}/{name}" if import_scope else name
        return (graph or get_default_graph()).get_tensor_by_name(whole)

    if (encoding := tensor_info.WhichOneof("encoding")) == "name":
        return find(tensor_info.name)
    if encoding != "coo_sparse":
        raise ValueError(f"cannot find a tensor whose encoding is {encoding}")
    found = (getattr(tensor_info.coo_sparse, f"{part}_tensor_name") for part in SPARSE_PARTS)
    return SparseTensor(*map(find, found))


def build_signature_def(inputs: Any = None, outputs: Any = None, method_name: Any = None) -> Any:
    """A `SignatureDef`, from mappings of names to `TensorInfo`s."""
    return protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(method: str, *sides: Mapping[str, Any]) -> Any:
    described = [
        {key: build_tensor_info(x) for key, x in (side or {}).items() if x is not None}
        for side in sides
    ]
    if not all(described):
        raise ValueError("a signature needs inputs and outputs")
    return build_signature_def(described[0], described[1], method)


def predict_signature_def(inputs: Any, outputs: Any) -> Any:
    """The signature of a prediction, from mappings of names to tensors."""
    return _signature(names.PREDICT_METHOD_NAME, inputs, outputs)


def regression_signature_def(examples: Any, predictions: Any) -> Any:
    """The signature from serialized examples to numbers."""
    return _signature(names.REGRESS_METHOD_NAME, {"inputs": examples}, {"outputs": predictions})


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Any:
    """The signature from serialized examples to classes, scores or both."""
    outputs = {"classes": classes, "scores": scores}
    return _signature(names.CLASSIFY_METHOD_NAME, {"inputs": examples}, outputs)


class Builder:
    """Collects graphs that share variables, and writes them into a new or empty folder."""

    def __init__(self, export_dir: Any) -> None:
        self._folder = os.fsdecode(export_dir)
        if tf.io.gfile.exists(self._folder) and tf.io.gfile.listdir(self._folder):
            raise AssertionError(
                f"Export directory {self._folder} already exists, and isn't empty."
            )
        self._model = protos.SavedModel(saved_model_schema_version=1)
        self._assets: dict[str, str] = {}  # from each file's path to its name in the model

    def add_meta_graph_and_variables(self, sess: Any, tags: Any, *args: Any, **kwargs: Any) -> None:
        """Adds the session's graph and writes its variables. See also `add_meta_graph`."""
        if self._model.meta_graphs:
            raise AssertionError("The variables are already saved: use `add_meta_graph()`.")
        with sess.graph.as_default():
            saver = self._add(tags, *args, **kwargs)
        tf.io.gfile.makedirs(folder := os.path.join(self._folder, names.VARIABLES_DIRECTORY))
        if saver is not None:
            prefix = os.path.join(folder, names.VARIABLES_FILENAME)
            saver.save(sess, prefix, write_meta_graph=False, write_state=False)

    def add_meta_graph(self, tags: Any, *args: Any, **kwargs: Any) -> None:
        """Adds the default graph, with a `signature_def_map`, `assets_collection` and `main_op`."""
        if not self._model.meta_graphs:
            raise AssertionError("Call `add_meta_graph_and_variables()` first.")
        self._add(tags, *args, **kwargs)

    def _add(
        self,
        tags: Iterable[str],
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Any = None,
    ) -> Saver | None:
        saver = saver or (Saver() if graphs.global_variables() else None)
        made = export_meta_graph(saver_def=saver and saver.saver_def, clear_devices=clear_devices)
        made.meta_info_def.tags.extend(tags)
        for key, signature in (signature_def_map or {}).items():
            made.signature_def[key].CopyFrom(signature)
        if (init := legacy_init_op if main_op is None else main_op) is not None:
            made.collection_def[MAIN_OP_KEY].node_list.value[:] = [init.name]
        for path in assets_collection or ():
            made.asset_file_def.add(filename=self._copied(path), tensor_info={"name": path.name})
        self._model.meta_graphs.append(made)
        return saver

    def _copied(self, tensor: Any) -> str:
        if tensor.dtype != tf.string or (known := tf.get_static_value(tensor)) is None:
            raise TypeError("an asset's path must be a constant string")
        if (
            path := os.fsdecode(known if isinstance(known, bytes) else known.item())
        ) not in self._assets:
            name = os.path.basename(path)
            while name in self._assets.values():
                name += "_1"
            tf.io.gfile.makedirs(folder := os.path.join(self._folder, names.ASSETS_DIRECTORY))
            tf.io.gfile.copy(path, os.path.join(folder, name))
            self._assets[path] = name
        return self._assets[path]

    def save(self, as_text: bool = False) -> bytes:
        """Writes the graphs, and returns their file's path."""
        name = names.SAVED_MODEL_FILENAME_PBTXT if as_text else names.SAVED_MODEL_FILENAME_PB
        return os.fsencode(write_graph(self._model, self._folder, name, as_text))


def simple_save(
    session: Any, export_dir: Any, inputs: Any, outputs: Any, legacy_init_op: Any = None
) -> None:
    """Writes the session as a SavedModel with one signature, for serving."""
    with session.graph.as_default():
        signature = predict_signature_def(inputs, outputs)
    assets = session.graph.get_collection(graphs.GraphKeys.ASSET_FILEPATHS)
    signatures, builder = {names.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}, Builder(export_dir)
    builder.add_meta_graph_and_variables(
        session, [names.SERVING], signatures, assets, legacy_init_op, clear_devices=True
    )
    builder.save()
