"""Hooks, which a monitored session calls around each run."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tenfold.api.compat.v1.summary import FileWriterCache, Summary
from tenfold.api.compat.v1.train.schedules import get_global_step
from tenfold.api.logger import get_logger
from tenfold.saving.saver import Saver


class SessionRunArgs(NamedTuple):
    """What a hook adds to a run."""

    fetches: Any
    feed_dict: Any = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """What a hook's fetches gave."""

    results: Any
    options: Any
    run_metadata: Any


@dataclass
class SessionRunContext:
    """A run, as its hooks see it."""

    original_args: SessionRunArgs
    session: Any
    stop_requested: bool = False

    def request_stop(self) -> None:
        self.stop_requested = True


class SessionRunHook:
    """The base of hooks. Its methods do nothing."""

    def begin(self) -> None:
        """Called while the graph may still change."""

    def after_create_session(self, session: Any, coord: Any) -> None:
        """Called once the variables have their values."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """May return fetches and feeds to add to the run."""

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Receives what `before_run` asked for."""

    def end(self, session: Any) -> None:
        """Called before the session closes, unless an error closes it."""


class SecondOrStepTimer:
    """Says when enough seconds, or enough steps, have passed."""

    def __init__(self, every_secs: Any = None, every_steps: Any = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Exactly one of every_secs and every_steps must be given.")
        self._secs, self._steps = every_secs, every_steps
        self.reset()

    def reset(self) -> None:
        self._step: Any = None
        self._time = time.time()

    def should_trigger_for_step(self, step: int) -> bool:
        if self._step is None or self._step == step:
            return self._step is None
        if self._secs is None:
            return bool(step >= self._step + self._steps)
        return bool(time.time() >= self._time + self._secs)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """The seconds and the steps since the last time."""
        now = time.time()
        passed = (None, None) if self._step is None else (now - self._time, step - self._step)
        self._time, self._step = now, step
        return passed

    def last_triggered_step(self) -> Any:
        return self._step


class _StepHook(SessionRunHook):
    def begin(self) -> None:
        if (step := get_global_step()) is None:
            raise RuntimeError(f"Global step should be created to use {type(self).__name__}.")
        self._step = step._as_graph_element()


class StopAtStepHook(_StepHook):
    """Stops after `num_steps` more global steps, or at `last_step`."""

    def __init__(self, num_steps: int | None = None, last_step: Any = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Exactly one of num_steps and last_step must be given.")
        self._num_steps, self._last_step = num_steps, last_step

    def after_create_session(self, session: Any, coord: Any) -> None:
        if self._last_step is None:
            self._last_step = session.run(self._step) + self._num_steps

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_context.session.run(self._step) >= self._last_step:
            run_context.request_stop()


class CheckpointSaverListener:
    """What a `CheckpointSaverHook` calls around its saves. Its methods do nothing."""

    def begin(self) -> None:
        """Called while the graph may still change."""

    def before_save(self, session: Any, global_step_value: int) -> None:
        """Called before each save."""

    def after_save(self, session: Any, global_step_value: int) -> bool | None:
        """May return True to stop the training."""

    def end(self, session: Any, global_step_value: int) -> None:
        """Called after the last save."""


class CheckpointSaverHook(_StepHook):
    """Saves at the start, every so many seconds or global steps, and at the end."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: Any = None,
        save_steps: Any = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Any = None,
    ) -> None:
        self._folder, self._basename = os.fsdecode(checkpoint_dir), checkpoint_basename
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._saver, self._scaffold, self._listeners = saver, scaffold, listeners or ()

    def begin(self) -> None:
        super().begin()
        if self._saver is None and self._scaffold is None:
            self._saver = Saver()
        for listener in self._listeners:
            listener.begin()

    def _save(self, session: Any, step: int) -> bool:
        """Returns whether a listener asks to stop."""
        self._timer.update_last_triggered_step(step)
        for listener in self._listeners:
            listener.before_save(session, step)
        path = os.path.join(self._folder, self._basename)
        (self._saver or self._scaffold.saver).save(session, path, step)
        answers = [listener.after_save(session, step) for listener in self._listeners]
        return any(answers)

    def after_create_session(self, session: Any, coord: Any) -> None:
        self._save(session, int(session.run(self._step)))

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        step = int(run_context.session.run(self._step))
        if self._timer.should_trigger_for_step(step) and self._save(run_context.session, step):
            run_context.request_stop()

    def end(self, session: Any) -> None:
        if (step := int(session.run(self._step))) != self._timer.last_triggered_step():
            self._save(session, step)
        for listener in self._listeners:
            listener.end(session, step)


def _writer(summary_writer: Any, output_dir: Any) -> Any:
    return summary_writer or (output_dir and FileWriterCache.get(output_dir))


class StepCounterHook(_StepHook):
    """Logs the global steps per second, and writes that as a summary."""

    def __init__(
        self,
        every_n_steps: Any = 100,
        every_n_secs: Any = None,
        output_dir: Any = None,
        summary_writer: Any = None,
    ) -> None:
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._writer = _writer(summary_writer, output_dir)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if self._timer.should_trigger_for_step(step := int(run_context.session.run(self._step))):
            seconds, steps = self._timer.update_last_triggered_step(step)
            if seconds:
                get_logger().info("global_step/sec: %g", steps / seconds)
                value = {"tag": "global_step/sec", "simple_value": steps / seconds}
                if self._writer:
                    self._writer.add_summary(Summary(value=[value]), step)


class SummarySaverHook(_StepHook):
    """Writes the summaries of `summary_op`, or of a scaffold, every so many steps or seconds."""

    def __init__(
        self,
        save_steps: Any = None,
        save_secs: Any = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: Any = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Exactly one of scaffold and summary_op must be given.")
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._writer = _writer(summary_writer, output_dir)
        self._scaffold, self._summaries = scaffold, summary_op

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        summaries = self._summaries if self._scaffold is None else self._scaffold.summary_op
        if not self._writer or summaries is None:
            return None
        self._before = int(run_context.session.run(self._step))
        if not self._timer.should_trigger_for_step(self._before):
            return None
        return SessionRunArgs(summaries if isinstance(summaries, list) else [summaries])

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._timer.update_last_triggered_step(self._before)
            for summary in run_values.results:
                self._writer.add_summary(summary, int(run_context.session.run(self._step)))

    def end(self, session: Any) -> None:
        if self._writer:
            self._writer.flush()


class LoggingTensorHook(SessionRunHook):
    """Logs the values of tensors, every so many runs or seconds."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: Any = None,
        at_end: bool = False,
        formatter: Any = None,
    ) -> None:
        self._tensors = tensors if isinstance(tensors, Mapping) else {x: x for x in tensors}
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        self._at_end, self._formatter, self._runs = at_end, formatter, 0

    def _log(self, values: Mapping[Any, Any]) -> None:
        if self._formatter is None:
            get_logger().info(", ".join(f"{key} = {value}" for key, value in values.items()))
        else:
            get_logger().info(self._formatter(values))

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        self._runs += 1
        if self._timer is None or not self._timer.should_trigger_for_step(self._runs):
            return None
        self._timer.update_last_triggered_step(self._runs)
        return SessionRunArgs(self._tensors)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if run_values.results is not None:
            self._log(run_values.results)

    def end(self, session: Any) -> None:
        if self._at_end:
            self._log(session.run(self._tensors))


class NanLossDuringTrainingError(RuntimeError):
    """The loss is NaN."""


@dataclass
class NanTensorHook(SessionRunHook):
    """Fails, or stops, when the loss is NaN."""

    loss_tensor: Any
    fail_on_nan_loss: bool = True

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(self.loss_tensor)

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if np.isnan(run_values.results).any():
            if self.fail_on_nan_loss:
                raise NanLossDuringTrainingError("NaN loss during training.")
            run_context.request_stop()


@dataclass
class FinalOpsHook(SessionRunHook):
    """Keeps what some fetches give at the end."""

    final_ops: Any
    final_ops_feed_dict: Any = None
    final_ops_values: Any = None

    def end(self, session: Any) -> None:
        if self.final_ops is not None:
            self.final_ops_values = session.run(self.final_ops, self.final_ops_feed_dict)


@dataclass
class FeedFnHook(SessionRunHook):
    """Feeds each run what a function returns."""

    feed_fn: Any

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs:
        return SessionRunArgs(None, self.feed_fn())
