"""`tf.compat.v1.logging`: the methods of `tf.get_logger()`."""

import logging as _logging

from tenfold.api.logger import get_logger as _get_logger

DEBUG, INFO, WARN = _logging.DEBUG, _logging.INFO, _logging.WARNING
ERROR, FATAL = _logging.ERROR, _logging.FATAL

_logger = _get_logger()
debug, info, error, fatal, log = (
    getattr(_logger, name) for name in ("debug", "info", "error", "critical", "log")
)
warn = warning = _logger.warning
set_verbosity, get_verbosity = _logger.setLevel, _logger.getEffectiveLevel
