"""`tf.compat.v1.logging`: the methods of `tf.get_logger()`."""

import logging as _logging
import sys as _sys
from collections import Counter as _Counter
from typing import Any

from tenfold.api.logger import get_logger as _get_logger

DEBUG, INFO, WARN = _logging.DEBUG, _logging.INFO, _logging.WARNING
ERROR, FATAL = _logging.ERROR, _logging.FATAL

_logger = _get_logger()
debug, info, error, fatal, log = (
    getattr(_logger, name) for name in ("debug", "info", "error", "critical", "log")
)
warn = warning = _logger.warning
set_verbosity, get_verbosity = _logger.setLevel, _logger.getEffectiveLevel
vlog = _logger.log
_calls: _Counter[tuple[Any, int]] = _Counter()


def _earlier_calls() -> int:
    """How often the line that called our caller has done so before."""
    frame = _sys._getframe(2)
    _calls[line := (frame.f_code, frame.f_lineno)] += 1
    return _calls[line] - 1


def log_if(level: int, msg: Any, condition: Any, *args: Any) -> None:
    """Logs if `condition` holds."""
    if condition:
        _logger.log(level, msg, *args)


def log_every_n(level: int, msg: Any, n: int, *args: Any) -> None:
    """Logs on a line's first call, and on each `n`th after that."""
    log_if(level, msg, _earlier_calls() % n == 0, *args)


def log_first_n(level: int, msg: Any, n: int, *args: Any) -> None:
    """Logs on a line's first `n` calls."""
    log_if(level, msg, _earlier_calls() < n, *args)
