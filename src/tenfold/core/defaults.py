"""The graph that a thread's ops join, and the session that evaluates its tensors."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

ALL: list[Defaults] = []  # for a thread that carries on the work of another


class Defaults(threading.local):
    """The class's own attributes are what a thread sees until it chooses otherwise."""

    graph: Any = None
    session: Any = None
    mode: Any = None  # the strategy and the replica, which decide what a variable means
    scope = ""  # what comes before the names of variables that are made outside any graph
    gradient_names: Mapping[str, str] = {}  # the gradients that new nodes of some types use instead
    recorders: tuple[Any, ...] = ()  # told of each op by `record(op, attrs, inputs, outputs)`

    def __new__(cls) -> Self:
        ALL.append(made := super().__new__(cls))
        return made

    @contextmanager
    def using(self, name: str, value: Any) -> Iterator[Any]:
        was_set, before = name in vars(self), getattr(self, name)
        setattr(self, name, value)
        try:
            yield value
        finally:
            if was_set:
                setattr(self, name, before)
            else:
                delattr(self, name)


defaults = Defaults()


class _Scope(threading.local):
    mode: Any = None  # the `context.Mode` that the thread has entered
    asked: Any = None  # a mode, only if ops need more than to run on the default device, at once


SCOPE = _Scope()


@contextmanager
def eagerly() -> Iterator[None]:
    """Within this, ops run at once and no tape sees them."""
    with defaults.using("graph", None), defaults.using("recorders", ()):
        yield


def run_in_session(item: Any, feed_dict: Any, session: Any) -> Any:
    """Runs a tensor or an operation in `session`, or else in the default one."""
    if (session := session or defaults.session) is None:
        raise ValueError(
            f"Cannot run '{item.name}': there is no default session. "
            "Pass `session=`, or use `with session.as_default()`."
        )
    return session.run(item, feed_dict)
