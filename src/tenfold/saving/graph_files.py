"""Writing graphs, as they are and as meta graphs."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tenfold.base import protos
from tenfold.core.graph import Graph, get_default_graph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.frontend.graph_variable import VARIABLE_COLLECTIONS, GraphVariable
from tenfold.storage.filesystems import file_system, uris

_PLAIN_LISTS = {bytes: "bytes_list", int: "int64_list", float: "float_list"}


def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Writes a graph, or any protocol buffer, and returns the file's path."""
    from google.protobuf import text_format

    message = graph_or_graph_def
    if isinstance(message, Graph):
        message = message.as_graph_def()
    path = uris.join(os.fsdecode(logdir), os.fsdecode(name))
    data = text_format.MessageToString(message).encode() if as_text else message.SerializeToString()
    file_system(path).create_dirs(uris.parent(path))
    file_system(path).write(path, data)
    return path


def _collected(item: Any) -> tuple[str | None, Any]:
    """The list of a `CollectionDef` that can hold an item, and what stands for it there."""
    if isinstance(item, GraphVariable):
        return "bytes_list", item.to_proto().SerializeToString()
    if isinstance(item, SymbolicTensor | Operation):
        return "node_list", item.name
    item = item.encode() if isinstance(item, str) else item
    return _PLAIN_LISTS.get(type(item)), item


def export_meta_graph(
    filename: Any = None,
    *,
    saver_def: Any = None,
    collection_list: Iterable[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    clear_devices: bool = False,
) -> Any:
    """A graph's `MetaGraphDef`. Collections of Python objects are left out."""
    graph = graph or get_default_graph()
    meta_graph = protos.MetaGraphDef(graph_def=graph.as_graph_def(), saver_def=saver_def)
    for node in meta_graph.graph_def.node if clear_devices else ():
        node.device = ""
    for key in graph.collections if collection_list is None else collection_list:
        items = graph.get_collection(key)
        if key not in VARIABLE_COLLECTIONS:
            items = [x.handle if isinstance(x, GraphVariable) else x for x in items]
        pairs = list(map(_collected, items))
        if len({kind for kind, _ in pairs}) == 1 and (kind := pairs[0][0]) and type(key) is str:
            getattr(meta_graph.collection_def[key], kind).value.extend(x for _, x in pairs)
    if filename is not None:
        write_graph(meta_graph, "", os.fsdecode(filename), as_text)
    return meta_graph
