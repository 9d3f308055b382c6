"""Adding a meta graph or a SavedModel to a graph, as TensorFlow 1 programs do."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tenfold.base import errors, protos
from tenfold.core.file_policy import Confinement
from tenfold.core.graph import Graph, graph_being_built
from tenfold.core.importing import add_graph_def, own_message
from tenfold.frontend.graph_variable import VARIABLE_COLLECTIONS, GraphVariable
from tenfold.runtime.session import Session
from tenfold.saving import formats
from tenfold.saving.meta_graph import read_meta_graph
from tenfold.saving.saver import Saver, run_target
from tenfold.storage.filesystems import file_system, uris


def _read(path: str) -> Any:
    if not file_system(path).is_file(path):
        raise OSError(f"File does not exist. Received: {path}.")
    data = file_system(path).read(path)
    problems = []
    for text in (False, True):  # the name does not say which it is
        try:
            return protos.parse(data, protos.MetaGraphDef, source=path, text=text)
        except errors.DataLossError as problem:
            problems.append(problem.message)
    raise OSError(formats.diagnose_file(path) or problems[0])


def _import(
    graph: Graph, meta_graph: Any, scope: str | None, input_map: Any, confinement: Confinement
) -> str:
    """Adds the nodes and the collections, and returns the prefix of their names."""
    prefix, _ = add_graph_def(graph, meta_graph.graph_def, scope or "", input_map, (), confinement)
    variables: dict[bytes, GraphVariable] = {}
    for key, collection in sorted(meta_graph.collection_def.items()):
        kind = collection.WhichOneof("kind")
        for item in getattr(collection, kind).value if kind else ():
            if kind == "node_list":
                tensor = graph.resolve(prefix + item)
                item = tensor if ":" in item else tensor.op
            elif kind == "bytes_list" and key in VARIABLE_COLLECTIONS:
                if item not in variables:
                    definition = protos.parse(
                        item, protos.VariableDef, source=f"the collection {key}"
                    )
                    variables[item] = GraphVariable(graph, definition, prefix)
                item = variables[item]
            graph.add_to_collection(key, item)
    return prefix


def import_meta_graph(
    meta_graph_or_file: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
) -> Saver | None:
    """Adds a `MetaGraphDef` to the default graph. Returns its saver, or None if it needs none."""
    if (graph := graph_being_built()) is None:
        raise RuntimeError(
            "A meta graph is imported into a graph: use `with tf.Graph().as_default()`"
        )
    if isinstance(meta_graph_or_file, str | bytes | os.PathLike):
        meta_graph = _read(path := os.fsdecode(meta_graph_or_file))
        confinement = Confinement(uris.parent(path))
    else:
        meta_graph = own_message(meta_graph_or_file, protos.MetaGraphDef)
        confinement = Confinement()
    for node in meta_graph.graph_def.node if clear_devices else ():
        node.device = ""
    prefix = _import(graph, meta_graph, import_scope, input_map, confinement)
    if not meta_graph.HasField("saver_def"):
        variables = [v for v in graph.get_collection("variables") if v.name.startswith(prefix)]
        return Saver(variables) if variables else None
    saver_def = meta_graph.saver_def
    for field in ("filename_tensor_name", "save_tensor_name", "restore_op_name"):
        setattr(saver_def, field, prefix + getattr(saver_def, field))
    return Saver(saver_def=saver_def)


def load(
    sess: Session, tags: Iterable[str], export_dir: Any, import_scope: str | None = None
) -> Any:
    """Adds a SavedModel to the session's graph and restores it. Returns its `MetaGraphDef`."""
    meta_graph = read_meta_graph(export_dir, tags)
    prefix = _import(sess.graph, meta_graph.proto, import_scope, None, meta_graph.confinement)
    meta_graph.initialize(lambda name, feeds: run_target(sess, name, feeds, prefix))
    return meta_graph.proto
