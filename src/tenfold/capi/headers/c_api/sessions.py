"""Sessions: making them, and running them at once or in steps."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from tenfold.base import errors, protos
from tenfold.capi.buffers import contents, fill, parse
from tenfold.capi.handles import Handle, objects, own, release
from tenfold.capi.headers.c_api import header
from tenfold.capi.headers.c_api.graphs import tensor_at
from tenfold.capi.native import Pointer, allocated_copy, ffi, lib, read_items, read_text, refuse
from tenfold.capi.tensors import CTensor
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.operation import Operation, SymbolicTensor
from tenfold.runtime.graph_session import GraphSession, Route, check_types
from tenfold.runtime.partial_runs import PartialRun

_MAX_ROUTES = 1024
_OUTPUT_SIZE, _HANDLE_SIZE = 16, 8
_FEEDS = "const TF_Output* feeds, TF_Tensor* const* values, int nfeeds"
_FETCHES = "const TF_Output* fetches, TF_Tensor** results, int nfetches"
_TARGETS = "const TF_Operation* const* targets, int ntargets"


@dataclass
class Options:
    target: str = ""
    config: Any = None

    def checked_config(self) -> Any:
        if self.target:
            message = f"a session runs in this process, not at {self.target!r}"
            raise errors.UnimplementedError.of(message)
        return self.config


class Session:
    def __init__(self, runtime: GraphSession) -> None:
        self.runtime = runtime
        self.routes: dict[Hashable, Route] = {}  # by the bytes of a call's arrays


header.deleter("void TF_DeleteSessionOptions(TF_SessionOptions* options)")


@header("TF_SessionOptions* TF_NewSessionOptions(void)")
def new_options() -> Options:
    return Options()


@header("void TF_SetTarget(TF_SessionOptions* options, const char* target)")
def set_target(options: Options, target: str) -> None:
    options.target = target


@header("void TF_SetConfig(TF_SessionOptions* options, const void* data, size_t size, TF_Status*)")
def set_config(options: Options, data: bytes) -> None:
    options.config = parse(data, protos.ConfigProto)


@header("TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status*)")
def new_session(graph: EditableGraph, options: Options) -> Session:
    return Session(GraphSession(graph, options.checked_config()))


@header("""TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
    const TF_Buffer* run_options, const char* folder, const char* const* tags, int count,
    TF_Graph* graph, TF_Buffer* meta_graph_def, TF_Status* status)""")
def load_saved_model(
    options: Options,
    run_options: Pointer,
    folder: str,
    tags: list[str],
    graph: EditableGraph,
    meta_graph_def: Pointer,
) -> Session:
    from tenfold.saving.sessions import find_meta_graph, load_session

    check_run_arguments(run_options, meta_graph_def)
    meta_graph = find_meta_graph(folder, tags)
    as_saved = meta_graph.proto.SerializeToString() if meta_graph_def else None
    session = Session(load_session(meta_graph, graph, options.checked_config()))
    if as_saved is not None:
        fill(meta_graph_def, as_saved)
    return session


@header("void TF_ExtendSession(TF_Session* session, TF_Status* status)")
def extend_session(session: Session) -> None:
    session.runtime.extend()


@header("void TF_CloseSession(TF_Session* session, TF_Status* status)")
@header("void TF_CloseDeprecatedSession(TF_DeprecatedSession* session, TF_Status* status)")
def close_session(session: Session) -> None:
    session.runtime.close()
    session.routes.clear()


@header("void TF_DeleteSession(TF_Session* session, TF_Status*)", consumes="session")
@header(
    "void TF_DeleteDeprecatedSession(TF_DeprecatedSession* session, TF_Status*)", consumes="session"
)
def delete_session(session: Session | None) -> None:
    if session is not None:
        session.runtime.delete()


def check_run_arguments(run_options: Pointer, result: Pointer) -> None:
    if run_options and parse(contents(run_options), protos.RunOptions).timeout_in_ms:
        raise errors.UnimplementedError.of("a run cannot be given a timeout")
    if result and result.data:
        raise refuse("a buffer for a result must be empty")


def clear(results: Pointer, count: int) -> None:
    for place in range(count):
        results[place] = 0


def run_route(route: Route, values: Pointer, count: int, results: Pointer) -> None:
    # Small models take as long as a few of Python's iterators would, so these loops have none.
    arrays, place = [], 0
    kinds: list[Any] = []
    while place < count:
        tensor = objects[values[place]]
        arrays.append(tensor.live())
        kinds += tensor.dtype.as_datatype_enum, tensor.shape
        place += 1
    place = 0
    for value in route(arrays, tuple(kinds)):
        results[place] = own(CTensor(value, route.types[place]))
        place += 1  # noqa: SIM113


@header(f"""void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, {_FEEDS},
    {_FETCHES}, {_TARGETS}, TF_Buffer* run_metadata, TF_Status* status)""")
def session_run(
    session: Handle,
    run_options: Pointer,
    feeds: Pointer,
    values: Pointer,
    nfeeds: int,
    fetches: Pointer,
    results: Pointer,
    nfetches: int,
    targets: Pointer,
    ntargets: int,
    run_metadata: Pointer,
) -> None:
    try:
        if run_options or run_metadata:
            check_run_arguments(run_options, run_metadata)
        routes, view = objects[session].routes, ffi.buffer
        key = (
            nfeeds and feeds and view(feeds, nfeeds * _OUTPUT_SIZE)[:],
            nfetches and fetches and view(fetches, nfetches * _OUTPUT_SIZE)[:],
            ntargets and targets and view(targets, ntargets * _HANDLE_SIZE)[:],
        )
        if (route := routes.get(key)) is None:
            # The padding in a TF_Output may hold anything, so there may be many keys for a route.
            if len(routes) >= _MAX_ROUTES:
                routes.clear()
            routes[key] = route = objects[session].runtime.route(
                list(map(tensor_at, read_items(feeds, nfeeds))),
                list(map(tensor_at, read_items(fetches, nfetches))),
                [objects[handle] for handle in read_items(targets, ntargets)],
            )
        run_route(route, values, nfeeds, results)
    except BaseException:
        clear(results, nfetches)
        raise


@header(f"""void TF_SessionPRunSetup(TF_Session* session, const TF_Output* feeds, int nfeeds,
    const TF_Output* fetches, int nfetches, {_TARGETS}, const char** result, TF_Status* status)""")
def set_up_partial_run(
    session: Session,
    feeds: list[SymbolicTensor],
    fetches: list[SymbolicTensor],
    targets: list[Operation],
    result: Pointer,
) -> None:
    result[0] = ffi.NULL
    result[0] = allocated_copy(b"%d" % own(PartialRun(session.runtime, feeds, fetches, targets)))


@header(f"""void TF_SessionPRun(TF_Session* session, const char* name, {_FEEDS}, {_FETCHES},
    {_TARGETS}, TF_Status* status)""")
def run_step(
    name: str,
    feeds: list[SymbolicTensor],
    values: list[CTensor],
    fetches: list[SymbolicTensor],
    results: Pointer,
) -> None:
    clear(results, len(fetches))
    run = objects.get(int(name)) if name.isdecimal() else None
    if not isinstance(run, PartialRun):
        raise refuse(f"'{name}' is not the handle of a partial run")
    check_types(feeds, [value.dtype for value in values])
    found = run.step(feeds, [value.snapshot() for value in values], fetches)
    for place, (value, tensor) in enumerate(zip(found, fetches, strict=True)):
        results[place] = own(CTensor(value, tensor.dtype.base_dtype))


@header("void TF_DeletePRunHandle(const char* name)")
def delete_partial_run(name: Pointer) -> None:
    if name:
        release(int(read_text(name)))
        lib.free(name)
