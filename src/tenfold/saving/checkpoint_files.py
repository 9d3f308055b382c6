"""Finding checkpoints in a folder, and reading their tensors by name."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tenfold.base import protos
from tenfold.base.dtypes import DType
from tenfold.runtime.collectives.workers import joined
from tenfold.saving.formats import explaining_pointers
from tenfold.storage.bundle import checkpoint_exists, open_checkpoint
from tenfold.storage.filesystems import file_system, uris


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """The folder's `CheckpointState` with its paths completed, or None if it has none."""
    directory = os.fsdecode(checkpoint_dir)
    path = uris.join(directory, latest_filename or "checkpoint")
    if not file_system(path).is_file(path):
        return None
    data = file_system(path).read(path)
    state = protos.parse(data, protos.CheckpointState, source=path, text=True)
    if not state.model_checkpoint_path:
        raise ValueError(f"{path} names no model_checkpoint_path")
    state.model_checkpoint_path = uris.join(directory, state.model_checkpoint_path)
    paths = state.all_model_checkpoint_paths
    paths[:] = [uris.join(directory, each) for each in paths]
    return state


def write_checkpoint_state(
    directory: str, prefixes: Sequence[str], latest_filename: str | None = None, **fields: Any
) -> None:
    """Records the folder's checkpoints, the latest last, by paths that let the folder be moved."""
    from google.protobuf import text_format

    paths = [uris.relative(prefix, directory) or uris.absolute(prefix) for prefix in prefixes]
    state = protos.CheckpointState(
        model_checkpoint_path=paths[-1], all_model_checkpoint_paths=paths, **fields
    )
    text = text_format.MessageToString(state, as_utf8=False)
    path = uris.join(directory, latest_filename or "checkpoint")
    joined().write_once(lambda: file_system(path).write(path, text.encode()), path)


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The prefix of the folder's newest checkpoint, or None if its files are not there."""
    if (state := get_checkpoint_state(checkpoint_dir, latest_filename)) is None:
        return None
    prefix: str = state.model_checkpoint_path
    return prefix if checkpoint_exists(prefix) else None


@dataclass
class Retention:
    """Which checkpoints stay: the latest `count`, and for good one in every so many `hours`."""

    count: int | None
    hours: float | None
    preserved: float  # when the last one that stays for good was written
    times: dict[str, float] = field(default_factory=dict)  # of the others, the oldest first

    def add(self, prefix: str) -> list[str]:
        """Notes a new checkpoint, and returns those to delete."""
        self.times.pop(prefix, None)
        self.times[prefix] = time.time()
        expired = []
        while self.count and len(self.times) > self.count:
            written = self.times.pop(oldest := next(iter(self.times)))
            if self.hours is not None and written - self.preserved >= self.hours * 3600:
                self.preserved = written
            else:
                expired.append(oldest)
        return expired


class CheckpointReader:
    """The tensors of the checkpoint whose files start with `filepattern`."""

    def __init__(self, filepattern: Any) -> None:
        with explaining_pointers(prefix := os.fsdecode(filepattern)):
            self._reader = open_checkpoint(prefix)

    def has_tensor(self, name: str | bytes) -> bool:
        return os.fsdecode(name) in self._reader

    def get_tensor(self, name: str | bytes) -> Any:
        with explaining_pointers(self._reader.prefix):
            return self._reader.read(os.fsdecode(name))[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(entry.shape) for name, entry in self._reader.entries.items()}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: entry.dtype for name, entry in self._reader.entries.items()}


def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    """A reader for a checkpoint's prefix, or for the newest checkpoint in a folder."""
    path = os.fsdecode(ckpt_dir_or_file)
    prefix = latest_checkpoint(path) if file_system(path).is_dir(path) else path
    if prefix is None:
        raise ValueError(f"{path} has no file named 'checkpoint' that leads to a checkpoint")
    return CheckpointReader(prefix)


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
