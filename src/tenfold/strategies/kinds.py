"""The strategies that programs choose from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tenfold.base.device_names import DeviceSpec, local
from tenfold.runtime.collectives.groups import collectives
from tenfold.runtime.contexts.context import current_context, device_scope
from tenfold.strategies.cluster import TFConfigClusterResolver, require_launched
from tenfold.strategies.options import CommunicationOptions, timeout_of
from tenfold.strategies.reductions import Reducer
from tenfold.strategies.strategy import Strategy


def _full_name(device: Any) -> str:
    spec = DeviceSpec.from_string(getattr(device, "name", device))
    return local("CPU").make_merged_spec(spec).to_string()


def _usual_devices() -> list[str]:
    """The GPU if ops run there, or else every logical CPU."""
    usual = (context := current_context()).find_device(DeviceSpec())
    return [x.to_string() for x in context.list_devices() if x.device_type == usual.device_type]


class OneDeviceStrategy(Strategy):
    """One replica, whose variables and ops are on one device."""

    _mirrors = False

    def __init__(self, device: Any) -> None:
        super().__init__([_full_name(device)])

    def _create_variable(self, next_creator: Callable[..., Any], **arguments: Any) -> Any:
        with device_scope(self.extended.worker_devices[0]):
            return next_creator(**arguments)


class MirroredStrategy(Strategy):
    """A replica on each of several devices of this process."""

    def __init__(self, devices: Sequence[Any] | None = None, cross_device_ops: Any = None) -> None:
        names = list(map(_full_name, devices or _usual_devices()))
        if len(set(names)) < len(names):
            raise ValueError(f"No duplicates allowed in `devices` argument: {names}")
        super().__init__(names)


class MultiWorkerMirroredStrategy(Strategy):
    """A replica in each process of an MPI launch. Without a launcher there is one."""

    def __init__(
        self,
        cluster_resolver: Any = None,
        communication_options: CommunicationOptions | None = None,
    ) -> None:
        self.cluster_resolver = cluster_resolver or TFConfigClusterResolver()
        require_launched(self.cluster_resolver)
        timeout = timeout_of(communication_options)
        super().__init__(_usual_devices()[:1], Reducer(collectives().join(timeout), timeout))


class OlderMultiWorkerMirroredStrategy(MultiWorkerMirroredStrategy):
    """`tf.distribute.experimental.MultiWorkerMirroredStrategy`, which takes other arguments."""

    def __init__(self, communication: Any = None, cluster_resolver: Any = None) -> None:
        super().__init__(cluster_resolver)


class TPUStrategy(Strategy):
    """Libraries test for this class. It cannot be made."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("TPUs are out of Tenfold's scope")
