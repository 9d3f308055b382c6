"""`tf.train.Checkpoint`, and the manager that keeps the latest few."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

from tenfold.base import dtypes
from tenfold.core.defaults import eagerly
from tenfold.core.graph import graph_being_built
from tenfold.frontend import tracking
from tenfold.frontend.resources import path_of
from tenfold.frontend.variable import Variable
from tenfold.runtime.collectives.workers import joined
from tenfold.saving import formats
from tenfold.saving.checkpoint_files import (
    Retention,
    get_checkpoint_state,
    latest_checkpoint,
    write_checkpoint_state,
)
from tenfold.saving.object_graph import ObjectGraph
from tenfold.saving.restoration import Restoration, Status
from tenfold.storage.filesystems import uris
from tenfold.storage.writer import delete_bundle, write_bundle


@dataclass
class CheckpointOptions:
    """Callbacks get the path of each checkpoint. Writing is always done at once, in one shard."""

    experimental_io_device: str | None = None
    experimental_enable_async_checkpoint: bool = False
    experimental_write_callbacks: Sequence[Callable[..., Any]] | None = None
    enable_async: bool = False
    experimental_skip_slot_variables: bool = False
    experimental_sharding_callback: Any = None

    def __post_init__(self) -> None:
        if self.experimental_skip_slot_variables:
            raise NotImplementedError("Tenfold cannot leave slot variables out of a checkpoint")


def _require_eager(action: str) -> None:
    if graph_being_built() is not None:
        raise NotImplementedError(
            f"Tenfold cannot {action} a tf.train.Checkpoint while a graph is being built. Do it "
            "outside tf.function or, with a session, use tf.compat.v1.train.Saver"
        )


class Checkpoint(tracking.AutoTrackable):
    """Saves and restores the variables that `root` and the named objects lead to."""

    def __init__(self, root: Any = None, **kwargs: Any) -> None:
        self._self_root = root
        for name, value in sorted((kwargs if root is None else {**kwargs, "root": root}).items()):
            if not tracking.is_trackable(value, tracking.SAVED_MODEL) and value != ():
                raise ValueError(
                    f"`Checkpoint` was expecting {name} to be a trackable object, such as a "
                    f"variable, a module, or a list or dict of them, but got {value!r:.80}"
                )
            if root is not None and tracking.children(root).get(name, value) is not value:
                raise ValueError(f"Cannot add {name}: the root has another object of that name")
            setattr(self, name, value)

    def _root(self) -> Any:
        return self if self._self_root is None else self._self_root

    @property
    def save_counter(self) -> Variable:
        """How often `save` was called. It is saved too, and numbers the checkpoints."""
        for owner in self._root(), self:
            if (counter := tracking.children(owner).get("save_counter")) is not None:
                return counter
        with eagerly():
            counter = Variable(0, trainable=False, name="save_counter", dtype=dtypes.int64)
        self._track_trackable(counter, "save_counter")
        if isinstance(self._self_root, tracking.Trackable):
            self._self_root._handle_deferred_dependencies("save_counter", counter)
        return counter

    def write(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Writes a checkpoint at exactly this prefix, and records it nowhere."""
        _require_eager("write")
        prefix = path_of(file_prefix)
        graph = ObjectGraph(self._root(), self._trackable_children())
        joined().write_once(partial(write_bundle, prefix, graph.tensors()), f"{prefix}.index")
        for callback in (options and options.experimental_write_callbacks) or ():
            callback(*[prefix][: len(signature(callback).parameters)])
        return prefix

    def _write_counted(self, stem: str, number: Any, options: CheckpointOptions | None) -> str:
        _require_eager("write")
        count = self.save_counter.assign_add(1)
        try:
            return self.write(f"{stem}-{int(count if number is None else number)}", options)
        except BaseException:
            self.save_counter.assign_sub(1)
            raise

    def save(self, file_prefix: Any, options: CheckpointOptions | None = None) -> str:
        """Writes the next numbered checkpoint, and records it as its folder's latest."""
        prefix = self._write_counted(path_of(file_prefix), None, options)
        write_checkpoint_state(uris.parent(prefix), [prefix])
        return prefix

    def read(self, save_path: Any, options: CheckpointOptions | None = None) -> Status:
        """Restores what `write` wrote. Variables that are made later are restored then."""
        if save_path is None:
            return Status(self._root(), self._trackable_children)
        _require_eager("restore")
        return Restoration(path_of(save_path), self._root(), self._trackable_children)

    def restore(self, save_path: Any, options: CheckpointOptions | None = None) -> Status:
        """Restores what `save` wrote, or the variables of a SavedModel. None restores nothing."""
        if save_path is not None and formats.graph_file(folder := path_of(save_path)):
            return self.read(uris.join(folder, "variables", "variables")).expect_partial()
        status = self.read(save_path, options)
        self.save_counter  # noqa: B018  (it is restored as it is made)
        return status

    def sync(self) -> None:
        """Does nothing, since a checkpoint is on the disk when `write` returns."""


class CheckpointManager:
    """Saves numbered checkpoints in a folder, and deletes all but the latest `max_to_keep`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Any = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
        last_checkpoint_step: int | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be a positive integer or None, not {max_to_keep}")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("checkpoint_interval needs a step_counter")
        self.checkpoint = checkpoint
        self.directory = os.fsdecode(directory)
        self.checkpoint_interval = checkpoint_interval
        self.latest_checkpoint: str | None = None
        self._stem = uris.join(self.directory, checkpoint_name)
        self._step_counter = step_counter
        self._last_step = last_checkpoint_step
        self._init_fn = init_fn
        now = time.time()
        self._kept = Retention(max_to_keep, keep_checkpoint_every_n_hours or None, now - 1)
        if (state := get_checkpoint_state(self.directory)) is not None:
            self.latest_checkpoint = state.model_checkpoint_path
            self._kept.preserved = min(state.last_preserved_timestamp, now)
            paths, times = state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps
            # One with no time was not written by a manager, and so is not ours to delete.
            for path, written in zip(paths, times, strict=False):
                if written > self._kept.preserved:
                    self._kept.times[path] = min(written, now)

    @property
    def checkpoints(self) -> list[str]:
        """The checkpoints that may yet be deleted, the oldest first."""
        return list(self._kept.times)

    def save(
        self,
        checkpoint_number: Any = None,
        check_interval: bool = True,
        options: CheckpointOptions | None = None,
    ) -> str | None:
        """The new checkpoint's prefix, or None if `checkpoint_interval` has not passed."""
        step = None if self.checkpoint_interval is None else int(self._step_counter)
        if step is not None and self._last_step is not None:
            due = self._last_step + (self.checkpoint_interval or 0)
            if step == self._last_step or (check_interval and step < due):
                return None
        prefix = self.checkpoint._write_counted(self._stem, checkpoint_number, options)
        self._last_step, self.latest_checkpoint = step, prefix
        expired = self._kept.add(prefix)
        write_checkpoint_state(
            self.directory,
            self.checkpoints,
            all_model_checkpoint_timestamps=self._kept.times.values(),
            last_preserved_timestamp=self._kept.preserved,
        )
        for path in expired:
            delete_bundle(path)
        return prefix

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and returns its prefix, or else calls `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            if self.checkpoint_interval is not None:
                self._last_step = int(self._step_counter)
        elif self._init_fn is not None:
            self._init_fn()
        return self.latest_checkpoint

    def sync(self) -> None:
        """Does nothing, since a checkpoint is on the disk when `save` returns."""


def checkpoints_iterator(
    checkpoint_dir: Any,
    min_interval_secs: float = 0,
    timeout: float | None = None,
    timeout_fn: Callable[[], bool] | None = None,
) -> Iterator[str]:
    """Yields the folder's latest checkpoint whenever there is a new one."""
    seen, since = None, time.monotonic()
    while True:
        if (latest := latest_checkpoint(checkpoint_dir)) not in (None, seen):
            assert latest is not None
            seen, start = latest, time.monotonic()
            yield latest
            time.sleep(max(0, start + min_interval_secs - time.monotonic()))
        elif timeout is None or time.monotonic() + 1 <= since + timeout:
            time.sleep(1)
            continue
        elif timeout_fn is None or timeout_fn():
            return
        since = time.monotonic()
