"""Collectives. Each device of a group runs the same op, and waits in it for the others."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import BOOL, FLOATS, INDEX, INDEX32, attribute, one_of
from tenfold.core.file_policy import Connects
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.runtime.collectives.groups import Member, Work, collectives
from tenfold.runtime.collectives.workers import Request, Workers, require_one_sender
from tenfold.runtime.contexts.context import running_site

Arrays = list[np.ndarray]
Keys = Sequence[np.ndarray]

_MERGES = {"Min": np.minimum, "Max": np.maximum, "Mul": np.multiply, "Add": np.add}
_KEYS = "group_size: int32, group_key: int32, instance_key: int32"
_ORDERED = f"input: T, {_KEYS}, ordering_token: Nordering_token*resource -> data: T"
_COMMON: dict[str, Any] = {
    "communication_hint": "auto",
    "timeout_seconds": 0.0,
    "stateful": True,
    "effects": [Connects()],
}
_TOKENS = {**_COMMON, "is_stateless": False, "Nordering_token": attribute(0)}
_REDUCING = {
    **_TOKENS,
    "T": FLOATS | INDEX,
    "merge_op": one_of(*_MERGES),
    "final_op": one_of("Id", "Div"),
    "max_subdivs_per_device": -1,
}
_MOVED = one_of(dtypes.float16, dtypes.float32, dtypes.float64) | INDEX


def _meet(keys: Keys, timeout: float, action: str, value: Any, work: Work) -> np.ndarray:
    if any(key.size != 1 for key in keys):
        raise ValueError("group_size, group_key and instance_key must be scalars")
    context, device = running_site()
    size, group, instance = (key.item() for key in keys)
    member = Member(device, size, group, instance, action, timeout)
    return collectives(context).meet(member, value, work)


def _shown(dtype: np.dtype, shape: Sequence[Any]) -> str:
    return f"{dtype.name} [{', '.join(map(str, shape))}]"


def _require_rows(x: np.ndarray, members: int = 1) -> None:
    if not x.ndim or members < 1 or len(x) % members:
        raise ValueError(f"the rows of an input of shape {list(x.shape)} do not fit the group")


def _reduced(merge: str, final: str, workers: Workers, xs: Arrays, request: Request) -> Arrays:
    total = workers.all_reduce(np.asarray(reduce(_MERGES[merge], xs)), merge, request)
    if final == "Div":
        count = total.dtype.type(workers.size * len(xs))
        is_whole = total.dtype.kind == "i"
        total = (total - np.fmod(total, count)) // count if is_whole else total / count
    return [total] * len(xs)


@host_op("CollectiveReduceV2", _ORDERED, **_REDUCING)
def all_reduce(
    x: np.ndarray, *keys: Any, merge_op: str, final_op: str, timeout_seconds: float
) -> np.ndarray:
    action = f"an all-reduce ({merge_op}, {final_op}) of {_shown(x.dtype, x.shape)}"
    return _meet(keys[:3], timeout_seconds, action, x, partial(_reduced, merge_op, final_op))


@host_op("CollectiveGatherV2", _ORDERED, T=_MOVED, **_TOKENS)
def all_gather(x: np.ndarray, *keys: Any, timeout_seconds: float) -> np.ndarray:
    def work(workers: Workers, xs: Arrays, request: Request) -> Arrays:
        return [workers.all_gather(np.concatenate(xs), request)] * len(xs)

    _require_rows(x)
    action = f"an all-gather of {_shown(x.dtype, ['any', *x.shape[1:]])}"
    return _meet(keys[:3], timeout_seconds, action, x, work)


@host_op("CollectiveAllToAllV2", _ORDERED, T=FLOATS | INDEX, **_TOKENS)
def all_to_all(x: np.ndarray, *keys: Any, timeout_seconds: float) -> np.ndarray:
    def work(workers: Workers, xs: Arrays, request: Request) -> Arrays:
        count = len(xs)
        # The axes: the other worker, the sending device, the receiving device, and the piece.
        pieces = [each.reshape(workers.size, count, x.size // keys[0].item()) for each in xs]
        received = workers.all_to_all(np.stack(pieces, 1), request)
        return [received[:, :, place].reshape(x.shape) for place in range(count)]

    _require_rows(x, keys[0].item())
    action = f"an all-to-all of {_shown(x.dtype, x.shape)}"
    return _meet(keys[:3], timeout_seconds, action, x, work)


def _broadcast(keys: Keys, timeout: float, x: np.ndarray, sends: bool) -> np.ndarray:
    def work(workers: Workers, offers: list[tuple[np.ndarray, bool]], request: Request) -> Arrays:
        sent = [array for array, is_sent in offers if is_sent]
        require_one_sender(len(sent) or 1)
        return [workers.broadcast(sent[0] if sent else x, bool(sent), request)] * len(offers)

    return _meet(keys, timeout, f"a broadcast of {_shown(x.dtype, x.shape)}", (x, sends), work)


@host_op("CollectiveBcastSendV2", f"input: T, {_KEYS} -> data: T", T=BOOL | _MOVED, **_COMMON)
def send(x: np.ndarray, *keys: np.ndarray, timeout_seconds: float) -> np.ndarray:
    return _broadcast(keys, timeout_seconds, x, True)


@host_op(
    "CollectiveBcastRecvV2",
    f"{_KEYS}, shape: Tshape -> data: T",
    T=BOOL | _MOVED,
    Tshape=INDEX32,
    **_COMMON,
)
def receive(*inputs: np.ndarray, T: DType, timeout_seconds: float) -> np.ndarray:
    *keys, shape = inputs
    pattern = np.broadcast_to(np.zeros((), T.numpy), shape.tolist())
    return _broadcast(keys, timeout_seconds, pattern, False)


def _only_on_a_parallel_device(*_: Any) -> Any:
    raise errors.NotFoundError.of("it runs only on a parallel device")


host_op(
    "TPUReplicatedInput",
    "inputs: N*T -> output: T",
    is_mirrored_variable=False,
    index=-1,
    is_packed=False,
)(_only_on_a_parallel_device)
host_op("TPUReplicatedOutput", "input: T -> outputs: num_replicas*T")(_only_on_a_parallel_device)
not_differentiable("TPUReplicatedInput")
