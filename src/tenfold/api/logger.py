"""`tf.get_logger`."""

import logging
from functools import cache


@cache
def get_logger() -> logging.Logger:
    """The logger named "tensorflow", which programs configure by that name too."""
    logger = logging.getLogger("tensorflow")
    if not logging.getLogger().handlers and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter(logging.BASIC_FORMAT))
        logger.addHandler(handler)
    return logger
