"""Opens a model in any format, behind the one interface that the commands use."""

from __future__ import annotations

import ntpath
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tenfold.base import errors, protos
from tenfold.cli import endpoints, keras_files
from tenfold.core.file_policy import Confinement
from tenfold.frontend.concrete import ConcreteFunction
from tenfold.saving import formats
from tenfold.saving.checkpoint_files import get_checkpoint_state
from tenfold.saving.graph_model import GraphModel
from tenfold.saving.loading import load_meta_graph
from tenfold.saving.meta_graph import MetaGraph, choose_meta_graph, read_meta_graphs
from tenfold.storage.filesystems import file_system, uris

_DEFAULT_SIGNATURE = "serving_default"


@dataclass
class Model:
    """An opened model. Nothing is restored or run before `load`."""

    path: str
    kind: str
    meta_graph: MetaGraph
    tag_sets: Sequence[list[str]] = ()

    @cached_property
    def outline(self) -> GraphModel:
        """The graph and its signatures, to look at."""
        return GraphModel(self.meta_graph)

    @cached_property
    def signatures(self) -> Mapping[str, ConcreteFunction]:
        """Ready to call. They share their variables."""
        if self.meta_graph.proto.object_graph_def.nodes and self.tag_sets:
            return getattr(load_meta_graph(self.meta_graph), "signatures", {})
        return self._initialized.signatures

    @cached_property
    def _initialized(self) -> GraphModel:
        return self.outline.initialize()

    def load(
        self, signature: str | None = None, fetches: Sequence[str] = (), feeds: Sequence[str] = ()
    ) -> ConcreteFunction:
        """A function from keyword arguments to a dict.

        It is a signature, unless there are `fetches` or the model has no signatures: then it
        takes the tensors named in `feeds`.
        """
        if signature is not None or (self.meta_graph.signatures and not fetches):
            key = self.signature_key(signature)
            return self.signatures[key]
        fetches = fetches or self._only_output()
        inputs, outputs = self.tensors(feeds), self.tensors(fetches)
        return self._initialized.between("the graph", inputs, outputs)

    def signature_key(self, key: str | None) -> str:
        keys = list(self.meta_graph.signatures)
        if key is None and (len(keys) == 1 or _DEFAULT_SIGNATURE in keys):
            return keys[0] if len(keys) == 1 else _DEFAULT_SIGNATURE
        if key is not None and key in keys:
            return key
        if not keys:
            raise ValueError(f"{self.path} has no signatures. Name its outputs with --fetch.")
        problem = "no default signature" if key is None else f"no signature {key!r}"
        raise ValueError(f"{self.path} has {problem}. Pass --signature with one of {keys}.")

    def tensors(self, names: Sequence[str]) -> dict[str, Any]:
        """The graph's tensors by these names, in which ":0" may be left out."""
        graph = self.outline.graph
        for name in names:
            if name.partition(":")[0] not in graph:
                raise ValueError(
                    f"{self.path} has no tensor {name!r}. "
                    "`tenfold inspect` suggests its inputs and outputs."
                )
        return {x: graph.get_tensor_by_name(x if ":" in x else f"{x}:0") for x in names}

    def _only_output(self) -> list[str]:
        if self.meta_graph.proto.object_graph_def.nodes:
            raise ValueError(
                f"{self.path} was saved without signatures. Call its functions from Python, "
                "through tenfold.saved_model.load, or save it again with signatures."
            )
        outputs = endpoints.likely_outputs(self.meta_graph.proto.graph_def)
        if len(outputs) != 1:
            likely = f" Likely ones: {', '.join(outputs[: endpoints.SHOWN])}" if outputs else ""
            raise ValueError(f"{self.path} has no signatures. Name outputs with --fetch.{likely}")
        return outputs


def open_model(path: str, tags: Sequence[str] | None = None) -> Model:
    """A SavedModel, a Keras or GraphDef file, or a checkpoint by its .meta, prefix or folder."""
    files = file_system(path)
    if os.path.basename(path) in formats.GRAPH_FILES and files.is_file(path):
        path = uris.parent(path) or "."
    meta_file = None if formats.graph_file(path) else _meta_file(path)
    is_keras = keras_files.is_keras(path)
    if meta_file is None and not is_keras and not files.is_file(path):
        return _open_saved_model(path, tags)
    if tags is not None:
        raise ValueError(f"--tags is for SavedModels, and {path} is not one")
    if is_keras:
        meta_graph = _open_saved_model(keras_files.exported(path), None).meta_graph
        meta_graph.proto.meta_info_def.ClearField("tensorflow_version")
        return Model(path, "Keras model", meta_graph)
    if meta_file is None:
        proto = protos.MetaGraphDef(graph_def=_read_graph(path, protos.GraphDef))
        bare = MetaGraph(proto, uris.parent(path))
        bare.confinement = Confinement()  # what lies beside a lone file is not its own
        return Model(path, "GraphDef", bare)
    meta_graph = MetaGraph(_read_graph(meta_file, protos.MetaGraphDef), uris.parent(meta_file))
    meta_graph.checkpoint_prefix = meta_file.removesuffix(".meta")
    return Model(meta_file, "checkpoint with its graph", meta_graph)


def _open_saved_model(path: str, tags: Sequence[str] | None) -> Model:
    meta_graphs = read_meta_graphs(path)
    tag_sets = [list(each.meta_info_def.tags) for each in meta_graphs]
    if tags is None and ["serve"] in tag_sets:
        tags = ["serve"]
    return Model(path, "SavedModel", choose_meta_graph(meta_graphs, path, tags), tag_sets)


def _meta_file(path: str) -> str | None:
    if path.endswith(".meta"):
        return path
    files, prefix = file_system(path), path.removesuffix(".index")
    if files.is_dir(path) and (state := get_checkpoint_state(path)) is not None:
        # The state often holds a path on the machine that trained the model, perhaps a Windows one.
        prefix = uris.join(path, ntpath.basename(state.model_checkpoint_path))
    if files.is_file(f"{prefix}.meta"):
        return f"{prefix}.meta"
    if files.is_file(f"{prefix}.index"):
        raise ValueError(
            f"{prefix} is a checkpoint with no .meta file: it holds weights, but no graph to run. "
            "Export a SavedModel from the program that wrote it."
        )
    return None


def _read_graph(path: str, message_class: Any) -> Any:
    """The message in a file, binary or text: people write either under any name."""
    if problem := formats.diagnose_file(path):
        raise ValueError(problem)
    data = file_system(path).read(path)
    problems = []
    for text in (True,) if path.endswith(".pbtxt") else (False, True):
        try:
            message = protos.parse(data, message_class, source=path, text=text)
        except errors.DataLossError as error:
            problems.append(error)
        else:
            if getattr(message, "graph_def", message).node:
                return message
    raise problems[0] if problems else errors.DataLossError.of(f"{path} holds no graph's nodes")
