"""The oldest sessions, which keep their own graph and know tensors by name."""

from __future__ import annotations

from tenfold.base import protos
from tenfold.capi.buffers import parse
from tenfold.capi.headers.c_api import header, sessions
from tenfold.capi.headers.c_api.sessions import Options, Session
from tenfold.capi.native import Pointer, refuse
from tenfold.capi.tensors import CTensor
from tenfold.core.editing.graph import EditableGraph, output_of
from tenfold.core.editing.imports import ImportOptions, import_graph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.runtime.graph_session import reset_sessions

_FEEDS = "const char** feeds, TF_Tensor** values, int nfeeds"
_FETCHES = "const char** fetches, TF_Tensor** results, int nfetches"
_TARGETS = "const char** targets, int ntargets"


def find_nodes(session: Session, names: list[str]) -> list[Operation]:
    graph = session.runtime.graph
    for name in names:
        if name not in graph:
            raise refuse(f"the graph has no node '{name}'")
    return list(map(graph.get_operation_by_name, names))


def find_tensors(session: Session, names: list[str]) -> list[SymbolicTensor]:
    parts = [name.partition(":") for name in names]
    nodes = find_nodes(session, [node for node, _, _ in parts])
    return list(map(output_of, nodes, [int(index or 0) for _, _, index in parts]))


@header(
    "TF_DeprecatedSession* TF_NewDeprecatedSession(const TF_SessionOptions* options, TF_Status*)"
)
def new_session(options: Options) -> Session:
    session = sessions.new_session(EditableGraph(), options)
    session.runtime.graph.delete()  # once the session has gone
    return session


@header("void TF_Reset(const TF_SessionOptions* options, const char** containers, int, TF_Status*)")
def reset(options: Options) -> None:
    options.checked_config()
    reset_sessions()


@header("void TF_ExtendGraph(TF_DeprecatedSession* session, const void* data, size_t, TF_Status*)")
def extend_graph(session: Session, data: bytes) -> None:
    import_graph(session.runtime.graph, parse(data, protos.GraphDef), ImportOptions(extends=True))


@header(f"""void TF_Run(TF_DeprecatedSession* session, const TF_Buffer* run_options, {_FEEDS},
    {_FETCHES}, {_TARGETS}, TF_Buffer* run_metadata, TF_Status* status)""")
def run(
    session: Session,
    run_options: Pointer,
    feeds: list[str],
    values: Pointer,
    fetches: list[str],
    results: Pointer,
    targets: list[str],
    run_metadata: Pointer,
) -> None:
    sessions.clear(results, len(fetches))
    sessions.check_run_arguments(run_options, run_metadata)
    ends = find_tensors(session, feeds), find_tensors(session, fetches)
    route = session.runtime.route(*ends, find_nodes(session, targets))
    sessions.run_route(route, values, len(feeds), results)


@header(f"""void TF_PRunSetup(TF_DeprecatedSession* session, const char** feeds, int nfeeds,
    const char** fetches, int nfetches, {_TARGETS}, const char** result, TF_Status* status)""")
def set_up_partial_run(
    session: Session, feeds: list[str], fetches: list[str], targets: list[str], result: Pointer
) -> None:
    ends = find_tensors(session, feeds), find_tensors(session, fetches)
    sessions.set_up_partial_run(session, *ends, find_nodes(session, targets), result)


@header(f"""void TF_PRun(TF_DeprecatedSession* session, const char* name, {_FEEDS}, {_FETCHES},
    {_TARGETS}, TF_Status* status)""")
def run_step(
    session: Session,
    name: str,
    feeds: list[str],
    values: list[CTensor],
    fetches: list[str],
    results: Pointer,
) -> None:
    fed, fetched = find_tensors(session, feeds), find_tensors(session, fetches)
    sessions.run_step(name, fed, values, fetched, results)
