"""Contexts: the devices, settings and functions that eager ops run with.

The quick paths test only that `SCOPE.asked` is None. It is as long as a thread's `Mode` changes
nothing about its ops. Otherwise `routing` sees every one of them.
"""

from __future__ import annotations

import enum
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tenfold.base import errors
from tenfold.base.device_names import DeviceSpec, local
from tenfold.core.defaults import SCOPE, defaults
from tenfold.core.resources import Resources
from tenfold.core.tensor import place_literals
from tenfold.runtime import eager
from tenfold.runtime.contexts.device_set import DeviceSet
from tenfold.runtime.devices import PLACEMENT, Device, processor

if TYPE_CHECKING:
    from tenfold.core.functions import Function
    from tenfold.runtime.contexts.custom import CustomDevice
    from tenfold.runtime.contexts.executors import Executor
    from tenfold.runtime.contexts.library import FunctionLibrary

MAX_DEVICES = MAX_THREADS = 1024
ANYWHERE = DeviceSpec()


class Policy(enum.IntEnum):
    """What happens to an input that is on another device than its op."""

    EXPLICIT = 0  # it is refused
    WARN = 1
    SILENT = 2
    SILENT_FOR_INT32 = 3


def _place_literals_if_strict(policy: Policy) -> None:
    if policy is not Policy.SILENT:
        place_literals(eager.routing().placed_literal)


class _ThreadSettings(threading.local):
    executor: Executor | None = None
    policy: Policy | None = None


class Context(DeviceSet):
    """Each has its own devices, functions and named resources. Ops use it in its `scope()`.

    Settings are given here or to `configure`, and read as attributes.
    """

    log_placement = False
    policy = Policy.SILENT
    asynchronous = False  # for threads that have not chosen an executor
    intra_op_threads = 0  # the size of compiled code's pool; 0 is what the process may use
    inter_op_threads = 0  # a limit that always holds, since a function's ops run in order
    ops_as_functions = False  # every op goes through the driver, none straight to NumPy
    jit_compile_rewrite = True  # functions marked `jit_compile` compile at their first call
    collects_run_metadata = False

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.resources = Resources()
        self.step_resources = Resources()
        self.functions_run: list[Function] = []
        self.kernels: dict[Any, Any] = {}  # of ops that find state in `resources`
        self.is_usual = True  # until any thread's ops need more than to run at once
        self._thread = _ThreadSettings()
        self._open_steps = 0
        self._set(settings)

    def _set(self, settings: dict[str, Any]) -> None:
        for name, value in settings.items():
            if not isinstance(getattr(Context, name, None), int):
                raise TypeError(f"a context has no setting {name!r}")
            if name == "cpu_devices" and not 1 <= value <= MAX_DEVICES:
                raise ValueError(f"{name} is {value}, but must be from 1 to {MAX_DEVICES}")
            if name.endswith("threads") and not 0 <= value <= MAX_THREADS:
                raise ValueError(f"{name} is {value}, but must be from 0 to {MAX_THREADS}")
        vars(self).update({k: type(getattr(Context, k))(v) for k, v in settings.items()})
        _place_literals_if_strict(self.policy)
        if self.intra_op_threads or self._routes_every_op:
            self.is_usual = False

    @property
    def _routes_every_op(self) -> bool:
        special = self.log_placement or self.asynchronous or self.ops_as_functions
        return special or self.collects_run_metadata or self.policy is not Policy.SILENT

    def configure(self, **settings: Any) -> None:
        """Changes settings for every thread."""
        self._set(settings)
        if self is DEFAULT:
            if "intra_op_threads" in settings:
                PLACEMENT.change(cpu=self._cpu)
            type(SCOPE).asked = _PLAIN if self._routes_every_op else None
        _enter(current_mode())

    def scope(self) -> AbstractContextManager[None]:
        """This thread's ops run in this context, on no device in particular."""
        return using(context=self, device=ANYWHERE, custom=None)

    def close(self) -> None:
        """Lets go of the functions and custom devices."""
        if "functions" in vars(self):
            self.functions.clear()
        super().close()

    @property
    def _cpu(self) -> Device:
        return processor(PLACEMENT.cpu.allow_bfloat16, self.intra_op_threads)

    def hardware(self, found: DeviceSpec) -> Device:
        """What compiles and runs for one of this context's devices."""
        if found.device_type == "GPU" and (gpu := PLACEMENT.gpu) is not None:
            return gpu
        return PLACEMENT.cpu if self is DEFAULT else self._cpu

    @property
    def thread_policy(self) -> Policy:
        """The policy in this thread. Setting None goes back to the context's."""
        return self.policy if self._thread.policy is None else self._thread.policy

    @thread_policy.setter
    def thread_policy(self, policy: Policy | None) -> None:
        self._thread.policy = None if policy is None else Policy(policy)
        _place_literals_if_strict(self.thread_policy)
        self.is_usual &= self.thread_policy is Policy.SILENT
        _enter(current_mode())

    @property
    def executor(self) -> Executor:
        """This thread's. Setting None goes back to one of the context's kind."""
        if self._thread.executor is None:
            from tenfold.runtime.contexts.executors import Executor

            self._thread.executor = Executor(self.asynchronous)
        return self._thread.executor

    @executor.setter
    def executor(self, executor: Executor | None) -> None:
        self._thread.executor = executor
        self.is_usual &= executor is None or not executor.is_async
        _enter(current_mode())

    @property
    def executor_in_use(self) -> Executor | None:
        """None in a thread that has had no need of one."""
        return self.executor if self.asynchronous else self._thread.executor

    def wait(self) -> None:
        """Waits for this thread's ops. A failure is raised once, and then cleared."""
        if (executor := self._thread.executor) is not None:
            try:
                executor.wait()
            except Exception:
                executor.clear_error()
                raise

    @cached_property
    def functions(self) -> FunctionLibrary:
        from tenfold.runtime.contexts.library import FunctionLibrary

        return FunctionLibrary(self)

    def start_step(self) -> None:
        """Steps nest. `step_resources` lasts until the outermost ends."""
        with self._lock:
            self._open_steps += 1

    def end_step(self) -> None:
        with self._lock:
            if not self._open_steps:
                raise errors.FailedPreconditionError.of("No step has been started")
            self._open_steps -= 1
            if not self._open_steps:
                self.step_resources = Resources()

    def export_run_metadata(self) -> list[Function]:
        """The functions that were called since the last export, if `collects_run_metadata`."""
        self.executor.wait()
        called, self.functions_run = self.functions_run, []
        return called


class Mode(NamedTuple):
    """What a thread has asked for."""

    context: Context
    device: DeviceSpec = ANYWHERE
    custom: CustomDevice | None = None
    cancellable: bool = False
    running: Device | None = None  # set while an op that has been routed runs there

    def hardware(self) -> Device:
        return self.running or self.context.hardware(self.context.find_device(self.device))


DEFAULT = Context()
DEFAULT.resources = eager.RESOURCES
_PLAIN = Mode(DEFAULT)


def current_mode() -> Mode:
    return SCOPE.mode or _PLAIN


def current_context() -> Context:
    return current_mode().context


def running_site() -> tuple[Context, DeviceSpec]:
    """The context and the device of the op that is running in this thread."""
    mode = current_mode()
    return mode.context, mode.context.find_device(mode.device)


def _changes_nothing(mode: Mode) -> bool:
    thread = DEFAULT._thread
    if thread.executor is not None and thread.executor.is_async:
        return False
    if thread.policy not in (None, Policy.SILENT) or mode._replace(device=ANYWHERE) != _PLAIN:
        return False
    if mode.device is ANYWHERE:
        return True
    # Many programs name the one device that there is, or a GPU that there is not.
    try:
        return PLACEMENT.gpu is None and DEFAULT.find_device(mode.device) == local("CPU")
    except errors.InvalidArgumentError:
        return False


def _enter(mode: Mode) -> None:
    SCOPE.mode = mode
    if _changes_nothing(mode):
        vars(SCOPE).pop("asked", None)  # the class has what holds for all threads
    else:
        SCOPE.asked = mode


@contextmanager
def using(**changes: Any) -> Iterator[None]:
    """Changes parts of this thread's mode."""
    before = current_mode()
    _enter(before._replace(running=None, **changes))
    try:
        yield
    finally:
        _enter(before)


@contextmanager
def device_scope(device: str | DeviceSpec | None) -> Iterator[None]:
    """Runs this thread's ops on a device. Open parts are the outer scope's, and None clears it."""
    mode, changes = current_mode(), dict[str, Any](device=ANYWHERE, custom=None)
    graph = defaults.graph
    if device is not None:
        asked = DeviceSpec.from_string(device) if isinstance(device, str) else device
        custom = mode.context.custom_device(asked)
        if custom is None or (graph is not None and custom.is_optional):
            if graph is not None:  # a node may ask for another job, but nothing runs there
                asked = asked.replace(job=None, replica=None, task=None)
            custom = mode.custom if asked.device_type is None else None
            changes = {"device": mode.device.make_merged_spec(asked), "custom": custom}
        elif graph is None:
            changes = {"custom": custom}
        else:
            raise errors.InvalidArgumentError.of(
                f"A node cannot be placed on the custom device {custom.name}. "
                "Call the whole function in that device's scope."
            )
    with using(**changes), nullcontext() if graph is None else graph.device(device):
        yield
