"""Where the members of a collective meet. The last to arrive does the work for them all."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tenfold.base import errors
from tenfold.base.device_names import DeviceSpec
from tenfold.base.forking import renewed
from tenfold.runtime.collectives.workers import ALONE, Request, Workers, join, seconds_allowed
from tenfold.runtime.contexts.context import Context, current_context
from tenfold.runtime.contexts.executors import current_cancellation

# From the workers and this process's members' values, in order, to those members' results.
Work = Callable[[Workers, list[Any], Request], Sequence[Any]]

_CHECK_SECONDS = 0.02


class Member(NamedTuple):
    """One device's side of a collective."""

    device: DeviceSpec
    group_size: int
    group_key: int
    instance_key: int
    action: str  # which every member must give alike
    timeout: float


@dataclass(eq=False)
class _Meeting:
    arrivals: dict[DeviceSpec, tuple[Member, Any]] = field(default_factory=dict)
    over: threading.Event = field(default_factory=threading.Event)
    results: dict[DeviceSpec, Any] = field(default_factory=dict)
    error: BaseException | None = None


class Collectives:
    """Those of one context. Once it has joined a cluster, its groups span all the workers."""

    def __init__(self) -> None:
        self.workers = ALONE
        self._failure: errors.OpError | None = None
        self._lock = renewed(threading.Lock())
        self._groups: dict[int, tuple[int, set[DeviceSpec]]] = {}
        self._open: dict[tuple[int, int], list[_Meeting]] = {}

    def join(self, timeout: float = 0) -> Workers:
        """Finds the other processes of the launch, if there are any. They must all call it."""
        self.workers = join(timeout)
        return self.workers

    def abort(self, error: errors.OpError) -> None:
        """Collectives that are waiting, and all later ones, fail with this on every worker."""
        self._failure = self._failure or error
        self.workers.abort(error)

    def check_peer_health(self, task: str, timeout: float = 0) -> None:
        """Raises unless the worker, such as `/job:worker/task:1`, answers in so many seconds."""
        self.workers.check_health(DeviceSpec.from_string(task).task or 0, timeout)

    def check(self) -> None:
        if (failure := self._failure) is not None:
            raise type(failure).of(failure.message)
        if (cancellation := current_cancellation()) is not None:
            cancellation.check()

    def meet(self, member: Member, value: Any, work: Work) -> Any:
        """This member's result."""
        self.check()
        workers = self.workers if member.group_size > 1 else ALONE
        count, rest = divmod(member.group_size, workers.size)
        if count < 1 or rest:
            raise ValueError(
                f"group_size is {member.group_size}, but a group has equally many devices, and at "
                f"least one, on each of the {workers.size} workers"
            )
        label = f"{member.action} (group {member.group_key}, instance {member.instance_key})"
        request = Request(label, member.timeout, self.check)
        with self._lock:
            self._enrol(member, count)
            meeting = self._arrive(member, value, count) if count > 1 else None
            is_last = meeting is None or len(meeting.arrivals) == count
        if meeting is None:
            return work(workers, [value], request)[0]
        if is_last:
            self._hold(meeting, lambda values: work(workers, values, request))
        else:
            self._await(meeting, member, request)
        if meeting.error is not None:
            raise meeting.error
        return meeting.results[member.device]

    def _enrol(self, member: Member, count: int) -> None:
        key, device = member.group_key, member.device
        size, devices = self._groups.setdefault(key, (member.group_size, set()))
        if size != member.group_size:
            raise errors.InternalError.of(f"group {key} has size {size}, not {member.group_size}")
        if device not in devices and len(devices) == count:
            raise errors.InternalError.of(f"group {key} is full without {device.to_string()}")
        devices.add(device)

    def _arrive(self, member: Member, value: Any, count: int) -> _Meeting:
        waiting = self._open.setdefault((member.group_key, member.instance_key), [])
        meeting = next((each for each in waiting if member.device not in each.arrivals), None)
        if meeting is None:
            waiting.append(meeting := _Meeting())
        meeting.arrivals[member.device] = member, value
        if len(meeting.arrivals) == count:
            self._close(meeting, member)
        return meeting

    def _close(self, meeting: _Meeting, member: Member) -> None:
        self._open[key := (member.group_key, member.instance_key)].remove(meeting)
        if not self._open[key]:
            del self._open[key]

    @staticmethod
    def _hold(meeting: _Meeting, work: Callable[[list[Any]], Sequence[Any]]) -> None:
        devices = sorted(meeting.arrivals, key=attrgetter("device_type", "device_index"))
        (first, *others), values = zip(*map(meeting.arrivals.__getitem__, devices), strict=True)
        try:
            for other in others:
                if other.action != first.action:
                    raise errors.InvalidArgumentError.of(
                        f"the devices disagree: {first.device.to_string()} is at {first.action}, "
                        f"but {other.device.to_string()} is at {other.action}"
                    )
            meeting.results = dict(zip(devices, work(list(values)), strict=True))
        except BaseException as problem:
            meeting.error = problem
        meeting.over.set()

    def _await(self, meeting: _Meeting, member: Member, request: Request) -> None:
        deadline = time.monotonic() + (limit := seconds_allowed(member.timeout))
        try:
            while not meeting.over.wait(_CHECK_SECONDS):
                self.check()
                if time.monotonic() > deadline:
                    raise errors.DeadlineExceededError.of(
                        f"{member.device.to_string()} waited {limit:g} s at {request.label}"
                    )
        except BaseException:
            # Leaving no trace lets the same keys be used again.
            with self._lock:
                if meeting in self._open.get((member.group_key, member.instance_key), ()):
                    del meeting.arrivals[member.device]
                    if not meeting.arrivals:
                        self._close(meeting, member)
            raise


_by_context: WeakKeyDictionary[Context, Collectives] = WeakKeyDictionary()


def collectives(context: Context | None = None) -> Collectives:
    """Those of a context, by default the thread's."""
    context = context or current_context()
    return _by_context.get(context) or _by_context.setdefault(context, Collectives())
