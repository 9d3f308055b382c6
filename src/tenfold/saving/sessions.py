"""Loading a SavedModel into a session, as clients in other languages do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.core.editing.graph import EditableGraph, refuse
from tenfold.core.editing.imports import ImportOptions, import_graph
from tenfold.core.operation import Origin
from tenfold.runtime.graph_session import GraphSession
from tenfold.saving.meta_graph import MetaGraph, read_meta_graph
from tenfold.storage.filesystems import file_system


def find_meta_graph(directory: str, tags: Sequence[str]) -> MetaGraph:
    try:
        return read_meta_graph(directory, tags)
    except (OSError, RuntimeError) as problem:
        raise errors.NotFoundError.of(str(problem)) from None


def load_session(meta_graph: MetaGraph, graph: EditableGraph, config: Any = None) -> GraphSession:
    """A session that has restored the variables and run the init op. It changes `meta_graph`."""
    if graph.operations:
        raise refuse("a SavedModel can only be loaded into an empty graph")
    prefix = meta_graph.checkpoint_prefix
    if not file_system(prefix).exists(f"{prefix}.index"):
        meta_graph.proto.ClearField("saver_def")
    graph_def = meta_graph.graph_def_with_assets()
    origin = Origin(graph_def.versions.producer, confinement=meta_graph.confinement)

    def run(target: str, feeds: dict[str, np.ndarray]) -> None:
        fed = {graph.resolve(name): value for name, value in feeds.items()}
        session.run(fed, [], [graph.resolve(target).op])

    with graph.changing():
        import_graph(graph, graph_def, ImportOptions(validate_colocation=False), origin)
        session = GraphSession(graph, config)
        try:
            meta_graph.initialize(run)
        except BaseException:
            session.delete()
            raise
    return session
