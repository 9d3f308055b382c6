"""Tells the user's code from ours, and from other libraries'."""

import os
import sys
from types import FrameType

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep


def users_line() -> tuple[str, int] | None:
    """The file and line that led here: the program's own, or else those of a library's call."""
    frame: FrameType | None = sys._getframe()
    library = None
    while frame is not None:
        if not (path := frame.f_code.co_filename).startswith(PACKAGE):
            if "site-packages" not in path and not path.startswith((_STANDARD, "<frozen")):
                return path, frame.f_lineno
            library = library or (path, frame.f_lineno)
        frame = frame.f_back
    return library


def asked_by_program() -> bool:
    """Whether the caller was called from outside Tenfold."""
    return not sys._getframe(2).f_globals.get("__name__", "").startswith("tenfold.")
