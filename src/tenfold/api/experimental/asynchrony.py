"""`tf.experimental.async_scope`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tenfold.runtime.contexts.context import current_context
from tenfold.runtime.contexts.executors import USUAL_IN_FLIGHT, Executor


@contextmanager
def async_scope() -> Iterator[None]:
    """This thread's ops return before they have run. Leaving waits, and raises what failed."""
    context = current_context()
    before = context.executor
    inner = context.executor = before if before.is_async else Executor(True, USUAL_IN_FLIGHT)
    try:
        yield
    except Exception:
        with suppress(Exception):
            inner.wait()
        raise
    else:
        inner.wait()
    finally:
        context.executor = before
        if inner is not before:
            inner.close()  # after an interrupt, what is queued must not go on


def async_clear_error() -> None:
    """Lets this thread's ops run again after an asynchronous failure."""
    current_context().executor.clear_error()
