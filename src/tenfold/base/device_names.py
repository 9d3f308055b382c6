"""The names of devices, such as `/job:localhost/replica:0/task:0/device:CPU:1`."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from tenfold.base import errors

ENTRY_POINTS = "tenfold.devices"
PLUGGED: dict[str, Any] = {}  # by type, what makes the devices that a plugin adds

_NUMBERED = r"(?::(?:(?P<device_index>\d{1,9})|\*))?"
_PARTS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"job:(?P<job>[\w-]+)",
        r"replica:(?P<replica>\d{1,9})",
        r"task:(?P<task>\d{1,9})",
        r"device:(?P<device_type>[A-Za-z]\w*)" + _NUMBERED,
        r"(?P<device_type>(?i:cpu|gpu|tpu|custom))" + _NUMBERED,
    )
]


def plugged_types() -> list[str]:
    """The types of device that plugins have registered, or that installed ones offer."""
    from tenfold.base import plugins

    return sorted({*PLUGGED, *plugins.names(ENTRY_POINTS)})


def _part(text: str) -> re.Match[str] | None:
    match = next(filter(None, (part.fullmatch(text) for part in _PARTS)), None)
    if match is None and text.partition(":")[0].upper() in plugged_types():
        return _PARTS[3].fullmatch(f"device:{text}")
    return match


@dataclass(frozen=True)
class DeviceSpec:
    """A device's name, of which any part may be left open."""

    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        for part in "replica", "task", "device_index":
            if (number := getattr(self, part)) is not None:
                object.__setattr__(self, part, int(number))
        if self.device_type in ("cpu", "gpu"):
            object.__setattr__(self, "device_type", self.device_type.upper())

    @staticmethod
    @lru_cache(256)
    def from_string(spec: str) -> DeviceSpec:
        parts: dict[str, Any] = {}
        for text in filter(None, spec.split("/")):
            match = _part(text)
            if match is None or parts.keys() & match.groupdict().keys():
                raise ValueError(
                    f"Malformed device specification {spec!r:.200}: expected one like '/GPU:0'"
                )
            parts |= match.groupdict()
            if "device_type" in match.groupdict() and not text.startswith("device:"):
                parts["device_type"] = parts["device_type"].upper()
        return DeviceSpec(**parts)

    def parse_from_string(self, spec: str) -> DeviceSpec:
        return self.from_string(spec)

    def to_string(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        parts = {"job": self.job, "replica": self.replica, "task": self.task}
        if self.device_type is not None:
            index = "*" if self.device_index is None else self.device_index
            parts["device"] = f"{self.device_type}:{index}"
        return "".join(f"/{key}:{value}" for key, value in parts.items() if value is not None)

    @property
    def _parts(self) -> dict[str, Any]:
        """Those that are not open."""
        return {k: v for k in self.__dataclass_fields__ if (v := getattr(self, k)) is not None}

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return replace(self, **kwargs)

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """`dev`, with its open parts taken from this one."""
        return _merged(self, dev)

    @property
    def is_complete(self) -> bool:
        return len(self._parts) == len(self.__dataclass_fields__)


@lru_cache(256)
def _merged(outer: DeviceSpec, inner: DeviceSpec) -> DeviceSpec:
    return replace(outer, **inner._parts)


@lru_cache(256)
def local(kind: str, index: int = 0) -> DeviceSpec:
    """A device of this process."""
    return DeviceSpec("localhost", 0, 0, kind, index)


def parse_device(name: str) -> DeviceSpec:
    """A device's name, refused as the runtime does and not as Python's `tf.device` does."""
    try:
        return DeviceSpec.from_string(name)
    except ValueError as problem:
        raise errors.InvalidArgumentError.of(str(problem)) from None
