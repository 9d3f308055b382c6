"""An eager tensor in a few words, for debuggers and logs."""

from __future__ import annotations

import numpy as np

from tenfold.core.tensor import EagerTensor


def summarize(tensor: EagerTensor) -> str:
    """The value alone, cut short. A custom device may say it in its own way."""
    from tenfold.ops.formatting import string_format

    if (own := getattr(tensor._value, "summary", lambda: None)()) is not None:
        return own
    if not tensor.dtype.is_numpy_compatible:
        return f"<{tensor.dtype.name}>"
    text = string_format([np.asarray(tensor)], template="%s", placeholder="%s", summarize=3)
    return text.decode(errors="backslashreplace")


def debug_string(tensor: EagerTensor) -> str:
    """The summary, with the shape, the dtype and the device."""
    facts = f"shape={list(device_dimensions(tensor))}, dtype={tensor.dtype.name}"
    return f'TensorHandle({summarize(tensor)}, {facts}, device="{tensor.device}")'


def device_dimensions(tensor: EagerTensor) -> tuple[int, ...]:
    """The sizes as the device stores them, which is without padding. Unknown ones are -1."""
    return tuple(-1 if size is None else size for size in tensor.shape.as_list())
