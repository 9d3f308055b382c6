"""Sessions that initialize or restore themselves, start their queues, and call hooks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.api.compat.v1.summary import merge_all
from tenfold.api.compat.v1.train.hooks import (
    CheckpointSaverHook,
    SessionRunArgs,
    SessionRunContext,
    SessionRunValues,
    StepCounterHook,
    SummarySaverHook,
)
from tenfold.api.compat.v1.train.queue_runners import start_queue_runners
from tenfold.api.coordinator import Coordinator
from tenfold.base.errors import OutOfRangeError
from tenfold.core.graph import get_default_graph
from tenfold.runtime.session import Session
from tenfold.saving.checkpoint_files import latest_checkpoint
from tenfold.saving.saver import Saver


@dataclass
class Scaffold:
    """How a graph's variables get their values. `finalize` supplies what is not given."""

    init_op: Any = None
    init_feed_dict: Any = None
    init_fn: Any = None
    ready_op: Any = None
    ready_for_local_init_op: Any = None
    local_init_op: Any = None
    summary_op: Any = None
    saver: Any = None

    def finalize(self) -> Scaffold:
        """Completes the graph, which can then not be changed."""
        if self.init_op is None:
            self.init_op = graphs.global_variables_initializer()
        if self.local_init_op is None:
            self.local_init_op = self.default_local_init_op()
        if self.summary_op is None:
            self.summary_op = merge_all()
        if self.saver is None and graphs.global_variables():
            self.saver = Saver()
        get_default_graph().finalize()
        return self

    @staticmethod
    def default_local_init_op() -> Any:
        return tf.group(graphs.local_variables_initializer(), graphs.tables_initializer())


@dataclass
class ChiefSessionCreator:
    """Makes a session whose variables come from the latest checkpoint, or else are initialized."""

    scaffold: Any = None
    master: str = ""
    config: Any = None
    checkpoint_dir: Any = None
    checkpoint_filename_with_path: Any = None

    def create_session(self) -> Session:
        scaffold = (self.scaffold or Scaffold()).finalize()
        session, path = Session(self.master, config=self.config), self.checkpoint_filename_with_path
        if self.checkpoint_dir:
            if path:
                raise ValueError("Can not provide both a checkpoint's folder and its path.")
            path = latest_checkpoint(self.checkpoint_dir)
        if path and scaffold.saver is not None:
            scaffold.saver.restore(session, path)
        else:
            session.run(scaffold.init_op, scaffold.init_feed_dict)
            if scaffold.init_fn is not None:
                scaffold.init_fn(scaffold, session)
        session.run(scaffold.local_init_op)
        return session


class MonitoredSession:
    """Its `with` block ends quietly when the input does."""

    def __init__(
        self, session_creator: Any = None, hooks: Any = None, stop_grace_period_secs: float = 120
    ) -> None:
        self._hooks, self._grace = list(hooks or ()), stop_grace_period_secs
        self.graph = get_default_graph()
        self._was_final, self._stop_requested = self.graph.finalized, False
        for hook in self._hooks:
            hook.begin()
        self._session: Any = (session_creator or ChiefSessionCreator()).create_session()
        self._coordinator = Coordinator()
        start_queue_runners(self._session, self._coordinator)
        for hook in self._hooks:
            hook.after_create_session(self._session, self._coordinator)

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        """`Session.run`, with what the hooks add."""
        if self._session is None or self._stop_requested:
            raise RuntimeError("Run called even after should_stop requested.")
        asked = SessionRunArgs(fetches, feed_dict, options)
        context, feeds, added = SessionRunContext(asked, self._session), dict(feed_dict or {}), {}
        for place, hook in enumerate(self._hooks):
            if (request := hook.before_run(context)) is not None:
                if request.fetches is not None:
                    added[place] = request.fetches
                if feeds.keys() & (request.feed_dict or {}).keys():
                    raise RuntimeError("Same tensor is fed by a SessionRunHook and another.")
                feeds |= request.feed_dict or {}
        try:
            results, extra = self._session.run((fetches, added), feeds, options, run_metadata)
        except Exception:
            self._coordinator.raise_requested_exception()  # which is why a queue closed
            raise
        for place, hook in enumerate(self._hooks):
            hook.after_run(context, SessionRunValues(extra.get(place), options, run_metadata))
        self._stop_requested = context.stop_requested
        return results

    def should_stop(self) -> bool:
        self._coordinator.raise_requested_exception()
        return self._session is None or self._stop_requested or self._coordinator.should_stop()

    def _close(self, ends_well: bool) -> None:
        if (session := self._session) is None:
            raise RuntimeError("Session is already closed.")
        try:
            for hook in self._hooks if ends_well else ():
                hook.end(session)
        finally:
            self._session, self.graph.finalized = None, self._was_final
            self._coordinator.request_stop()
            self._coordinator.join(None, self._grace, ignore_live_threads=True)
            session.close()

    def close(self) -> None:
        self._close(True)

    def __enter__(self) -> MonitoredSession:
        return self

    def __exit__(self, kind: Any, *_: Any) -> bool:
        self._close(ends_well := kind in (None, OutOfRangeError, StopIteration))
        return ends_well


class SingularMonitoredSession(MonitoredSession):
    """A `MonitoredSession` that takes its creator's arguments itself."""

    def __init__(
        self,
        hooks: Any = None,
        scaffold: Any = None,
        master: str = "",
        config: Any = None,
        checkpoint_dir: Any = None,
        stop_grace_period_secs: float = 120,
        checkpoint_filename_with_path: Any = None,
    ) -> None:
        places = checkpoint_dir, checkpoint_filename_with_path
        creator = ChiefSessionCreator(scaffold, master, config, *places)
        super().__init__(creator, hooks, stop_grace_period_secs)

    def raw_session(self) -> Any:
        return self._session


def MonitoredTrainingSession(
    master: str = "",
    is_chief: bool = True,
    checkpoint_dir: Any = None,
    scaffold: Any = None,
    hooks: Any = None,
    chief_only_hooks: Any = None,
    save_checkpoint_secs: Any = ...,
    save_summaries_steps: Any = ...,
    save_summaries_secs: Any = None,
    config: Any = None,
    stop_grace_period_secs: float = 120,
    log_step_count_steps: Any = 100,
    max_wait_secs: float = 7200,
    save_checkpoint_steps: Any = None,
    summary_dir: Any = None,
) -> MonitoredSession:
    """A session that resumes from `checkpoint_dir`, and saves and writes its summaries there.

    By default it saves every 600 seconds, and summarizes every 100 steps.
    """
    if not is_chief:
        raise NotImplementedError("a monitored session is always the chief")
    if save_checkpoint_secs is ...:
        save_checkpoint_secs = None if save_checkpoint_steps else 600
    if save_summaries_steps is ...:
        save_summaries_steps = None if save_summaries_secs else 100
    scaffold, every = scaffold or Scaffold(), [*(chief_only_hooks or ())]
    if folder := summary_dir or checkpoint_dir:
        if log_step_count_steps:
            every.append(StepCounterHook(log_step_count_steps, output_dir=folder))
        if any(periods := (save_summaries_steps or None, save_summaries_secs or None)):
            every.append(SummarySaverHook(*periods, folder, scaffold=scaffold))
    periods = save_checkpoint_secs or None, save_checkpoint_steps or None
    if checkpoint_dir and any(periods):
        tf.io.gfile.makedirs(checkpoint_dir)
        every.append(CheckpointSaverHook(checkpoint_dir, *periods, scaffold=scaffold))
    creator = ChiefSessionCreator(scaffold, master, config, checkpoint_dir)
    return MonitoredSession(creator, [*every, *(hooks or ())], stop_grace_period_secs)
