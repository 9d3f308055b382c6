"""Statuses, and their correspondence with exceptions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tenfold.base import errors
from tenfold.capi.handles import Handle, objects, release
from tenfold.capi.native import Pointer, encoded, ffi

_CODES: list[tuple[type[BaseException] | tuple[type[BaseException], ...], int]] = [
    (NotImplementedError, errors.UNIMPLEMENTED),
    (MemoryError, errors.RESOURCE_EXHAUSTED),
    (KeyboardInterrupt, errors.CANCELLED),
    ((ValueError, TypeError, LookupError, OverflowError), errors.INVALID_ARGUMENT),
    (BaseException, errors.INTERNAL),
]


class Status:
    """Its handle is the address of its code, which C reads without calling Python.

    The message and the payloads mean nothing while the code is OK.
    """

    def __init__(self) -> None:
        self.code = ffi.new("int*")
        self.message = ffi.NULL
        self.payloads: dict[str, str] = {}
        self.handle: Handle = int(ffi.cast("uintptr_t", self.code))
        objects[self.handle] = self

    def set(self, code: int, message: str) -> None:
        self.message, self.payloads = ffi.new("char[]", encoded(message)), {}
        self.code[0] = code

    def fail(self, problem: BaseException) -> None:
        error = as_error(problem)
        self.set(error.error_code, error.message)
        self.payloads = dict(error.experimental_payloads)

    def error(self) -> errors.OpError | None:
        if not (code := self.code[0]):
            return None
        known = errors.OK < code <= errors.UNAUTHENTICATED
        kind = errors.exception_type_from_error_code(code if known else errors.UNKNOWN)
        return kind(None, None, ffi.string(self.message).decode(errors="replace"), self.payloads)


def as_error(problem: BaseException) -> errors.OpError:
    if isinstance(problem, errors.OpError):
        return problem
    if isinstance(problem, OSError):
        return errors.from_os_error(problem, problem.filename or "error")
    code = next(code for kinds, code in _CODES if isinstance(problem, kinds))
    text = problem.args[0] if isinstance(problem, KeyError) and problem.args else problem
    message = repr(problem) if code == errors.INTERNAL else str(text)
    return errors.exception_type_from_error_code(code).of(message)


@contextmanager
def checked() -> Iterator[Handle]:
    """A status to pass to C. An error that is left in it is raised."""
    status = Status()
    try:
        yield status.handle
    finally:
        release(status.handle)
    if (error := status.error()) is not None:
        raise error


def call(function: Pointer, *arguments: Any) -> Any:
    """Calls a C function whose last parameter is a status."""
    with checked() as status:
        return function(*arguments, status)
