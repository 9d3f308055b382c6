"""Reads a SavedModel, picks one of its meta graphs, and says how to bring that to life."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from tenfold.base import errors, protos, tensor_protos
from tenfold.core.file_policy import Confinement, passing_nothing
from tenfold.saving import formats
from tenfold.saving.formats import explaining_pointers
from tenfold.storage.filesystems import file_system, uris

INIT_SIGNATURE = "__saved_model_init_op"
_INTERNAL_SIGNATURES = (INIT_SIGNATURE, "__saved_model_train_op")

# Runs the node or tensor of this name, with feeds by tensor name.
RunTarget = Callable[[str, dict[str, np.ndarray]], object]


def read_meta_graphs(directory: str) -> list[Any]:
    """Every `MetaGraphDef` of a SavedModel. OSError if `directory` holds none."""
    if (path := formats.graph_file(directory)) is None:
        raise OSError(f"Cannot load a SavedModel: {formats.diagnose_folder(directory)}")
    data, text = file_system(path).read(path), path.endswith(".pbtxt")
    try:
        model = protos.parse(data, protos.SavedModel, source=path, text=text)
    except errors.DataLossError as error:
        raise OSError(formats.diagnose_file(path) or error.message) from None
    if not model.meta_graphs:
        raise OSError(f"{path} is empty or damaged: it holds no graph")
    return list(model.meta_graphs)


def read_meta_graph(directory: Any, tags: str | Iterable[str] | None = None) -> MetaGraph:
    """The meta graph that has exactly these tags or, without tags, the only one."""
    directory = os.fsdecode(directory)
    return choose_meta_graph(read_meta_graphs(directory), directory, tags)


def choose_meta_graph(
    meta_graphs: list[Any], directory: str, tags: str | Iterable[str] | None
) -> MetaGraph:
    offered = [list(meta_graph.meta_info_def.tags) for meta_graph in meta_graphs]
    if tags is None:
        if len(meta_graphs) > 1:
            raise ValueError(f"{directory} holds several graphs. Choose one by its tags: {offered}")
        return MetaGraph(meta_graphs[0], directory)
    wanted = {tags} if isinstance(tags, str) else set(tags)
    for meta_graph, its_tags in zip(meta_graphs, offered, strict=True):
        if set(its_tags) == wanted:
            return MetaGraph(meta_graph, directory)
    raise RuntimeError(f"{directory} has no graph tagged {sorted(wanted)}. It has: {offered}")


def path_tensor(path: str) -> np.ndarray:
    return np.array(os.fsencode(path), object)


class MetaGraph:
    """A `MetaGraphDef`, as `proto`, and the folder that holds its variables and assets."""

    def __init__(self, proto: Any, directory: str) -> None:
        self.proto = proto
        self.directory = directory
        self.checkpoint_prefix = uris.join(directory, "variables", "variables")
        self._assets = uris.absolute(uris.join(directory, "assets"))  # wherever it is used later

    @cached_property
    def confinement(self) -> Confinement:
        return Confinement(self.directory, self.checkpoint_prefix)

    @property
    def signatures(self) -> dict[str, Any]:
        """The `SignatureDef`s that are meant to be called."""
        found = self.proto.signature_def
        return {key: found[key] for key in sorted(found) if key not in _INTERNAL_SIGNATURES}

    def collection(self, name: str) -> list[Any]:
        if name not in self.proto.collection_def:
            return []
        collection = self.proto.collection_def[name]
        kind = collection.WhichOneof("kind")
        return list(getattr(collection, kind).value) if kind else []

    def asset_path(self, asset: Any) -> str:
        path = uris.absolute(uris.join(self._assets, asset.filename))
        if uris.relative(path, self._assets) is None:
            raise errors.InvalidArgumentError.of(
                f"{self.directory} names an asset outside its assets folder: {asset.filename}"
            )
        return path

    def asset_feeds(self) -> dict[str, np.ndarray]:
        """Where each asset is now, by the name of the tensor that holds its author's path."""
        assets = list(self.proto.asset_file_def) or [
            protos.parse(packed.value, protos.AssetFileDef, source=self.directory)
            for packed in self.collection("saved_model_assets")
        ]
        return {asset.tensor_info.name: path_tensor(self.asset_path(asset)) for asset in assets}

    def graph_def_with_assets(self) -> Any:
        """Replaces the author's own paths, which signatures may read as well as init ops."""
        graph_def = self.proto.graph_def
        paths = {name.removesuffix(":0"): path for name, path in self.asset_feeds().items()}
        for node in graph_def.node if paths else ():
            if node.op == "Const" and node.name in paths:
                node.attr["value"].tensor.CopyFrom(tensor_protos.from_array(paths[node.name]))
        return graph_def

    @property
    def init_op(self) -> str | None:
        """The name of what runs once after restoring, to fill tables and the like."""
        if INIT_SIGNATURE in self.proto.signature_def:
            return self.proto.signature_def[INIT_SIGNATURE].outputs[INIT_SIGNATURE].name or None
        names = self.collection("saved_model_main_op") or self.collection("legacy_init_op")
        return names[0] if names else None

    @passing_nothing()
    def initialize(self, run: RunTarget) -> None:
        """Restores the variables through the graph's own saver, then runs the init op."""
        assets, saver = self.asset_feeds(), self.proto.saver_def
        if saver.restore_op_name:
            prefix = {saver.filename_tensor_name: path_tensor(self.checkpoint_prefix)}
            with explaining_pointers(self.checkpoint_prefix):
                run(saver.restore_op_name, prefix)
        if (name := self.init_op) is not None:
            run(name, assets)
