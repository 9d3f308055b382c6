"""Executors and cancellation."""

from __future__ import annotations

import itertools
import threading
from functools import partial
from typing import NamedTuple

from tenfold.capi.headers.eager.c_api.ops import COp
from tenfold.capi.headers.eager.c_api_experimental import header
from tenfold.capi.native import Pointer, refuse
from tenfold.runtime.contexts.context import Context
from tenfold.runtime.contexts.executors import Cancellation, Executor


class CExecutor(NamedTuple):
    executor: Executor
    is_owned: bool  # whether it ends with the handle


@header("TFE_Executor* TFE_NewExecutor(bool is_async, bool streams, int in_flight_limit)")
def new_executor(is_async: bool, in_flight_limit: int) -> CExecutor:
    return CExecutor(Executor(is_async, in_flight_limit), is_owned=True)


@header("void TFE_DeleteExecutor(TFE_Executor* held)", consumes="held")
def delete_executor(held: CExecutor | None) -> None:
    if held is not None and held.is_owned:
        held.executor.close()


@header("bool TFE_ExecutorIsAsync(TFE_Executor* held)")
def is_async(held: CExecutor) -> bool:
    return held.executor.is_async


@header("void TFE_ExecutorWaitForAllPendingNodes(TFE_Executor* held, TF_Status* status)")
def wait(held: CExecutor) -> None:
    held.executor.wait()


@header("void TFE_ExecutorClearError(TFE_Executor* held)")
def clear_error(held: CExecutor) -> None:
    held.executor.clear_error()


@header("void TFE_ContextSetExecutorForThread(TFE_Context* context, TFE_Executor* held)")
def set_executor(context: Context, held: CExecutor) -> None:
    context.executor = held.executor


@header("TFE_Executor* TFE_ContextGetExecutorForThread(TFE_Context* context)")
def get_executor(context: Context) -> CExecutor:
    return CExecutor(context.executor, is_owned=False)


@header("void TFE_ContextAsyncWait(TFE_Context* context, TF_Status* status)")
def wait_for_context(context: Context) -> None:
    context.wait()


class Manager(Cancellation):
    """C takes a token before it has a callback, and can tell when the callbacks have all run."""

    def __init__(self) -> None:
        super().__init__()
        self.next_token = itertools.count().__next__
        self.registered: dict[int, int] = {}
        self.began, self.ended = threading.Lock(), threading.Event()


_MANAGER = "TFE_CancellationManager* manager"
_TOKEN = f"{_MANAGER}, TFE_CancellationToken token"


@header("TFE_CancellationManager* TFE_NewCancellationManager(void)")
def new_manager() -> Manager:
    return Manager()


@header(f"void TFE_CancellationManagerStartCancel({_MANAGER})")
def cancel(manager: Manager) -> None:
    if manager.began.acquire(blocking=False):
        manager.cancel()
        manager.ended.set()


@header(f"void TFE_DeleteCancellationManager({_MANAGER})", consumes="manager")
def delete_manager(manager: Manager | None) -> None:
    if manager is not None and manager.registered:
        cancel(manager)


@header(f"bool TFE_CancellationManagerIsCancelled({_MANAGER})")
def is_cancelled(manager: Manager) -> bool:
    return manager.ended.is_set()


@header(f"bool TFE_CancellationManagerIsCancelling({_MANAGER})")
def is_cancelling(manager: Manager) -> bool:
    return manager.is_cancelled and not manager.ended.is_set()


@header(f"TFE_CancellationToken TFE_CancellationManagerGetToken({_MANAGER})")
def get_token(manager: Manager) -> int:
    return manager.next_token()


@header(f"""bool TFE_CancellationManagerRegisterCallback({_TOKEN}, const TFE_CancelCallback* given,
    const char* name)""")
def register(manager: Manager, token: int, given: Pointer) -> bool:
    if not given or not given.callback:
        raise refuse("a callback is NULL")
    try_deregister(manager, token)
    if (taken := manager.register(partial(given.callback, given.context))) is not None:
        manager.registered[token] = taken
    return taken is not None


@header(f"bool TFE_CancellationManagerTryDeregisterCallback({_TOKEN})")
def try_deregister(manager: Manager, token: int) -> bool:
    if (taken := manager.registered.pop(token, None)) is None:
        return not manager.is_cancelled
    return manager.deregister(taken)


@header(f"bool TFE_CancellationManagerDeregisterCallback({_TOKEN})")
def deregister(manager: Manager, token: int) -> bool:
    """If it is too late, this waits, so that the caller may then free the callback's data."""
    return try_deregister(manager, token) or not manager.ended.wait()


@header(f"void TFE_OpSetCancellationManager(TFE_Op* op, {_MANAGER}, TF_Status* status)")
def set_manager(op: COp, manager: Manager | None) -> None:
    op.cancellation = manager
