"""TensorFlow's protocol buffers. `protos.GraphDef` and the like are loaded on first use.

Top-level enums (`protos.DataType`) and their values (`protos.DT_FLOAT`) are found the same way.
The descriptors live in a pool of their own: TensorFlow puts the same names in the default one.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

from tenfold.base import errors

_DESCRIPTORS = os.path.join(os.path.dirname(__file__), "descriptors.binpb")


@functools.cache
def _load() -> tuple[Any, list[Any]]:
    from google.protobuf import descriptor_pb2, descriptor_pool

    with open(_DESCRIPTORS, "rb") as stream:
        files = descriptor_pb2.FileDescriptorSet.FromString(stream.read()).file
    pool = descriptor_pool.DescriptorPool()
    loaded = pool, [pool.AddSerializedFile(file.SerializeToString()) for file in files]
    # Threads that race to get here must all end up with the same pool.
    return globals().setdefault("_loaded", loaded)


def pool() -> Any:
    """The descriptor pool, which `text_format` needs in order to expand `Any` fields."""
    return _load()[0]


def __getattr__(name: str) -> Any:
    # Tools probe modules for lowercase and dunder names, and that should not load protobuf.
    value = _find(name) if name[:1].isupper() else None
    if value is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, value)


def _find(name: str) -> Any:
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    for file in _load()[1]:
        if name in file.message_types_by_name:
            return _message_class(file.message_types_by_name[name])
        for enum in file.enum_types_by_name.values():
            if name == enum.name:
                return EnumTypeWrapper(enum)
            if name in enum.values_by_name:
                return enum.values_by_name[name].number
    return None


def _message_class(descriptor: Any) -> Any:
    from google.protobuf import message_factory

    message_class: Any = message_factory.GetMessageClass(descriptor)
    # Pickle finds a class by module and name, and the factory gives it no module.
    message_class.__module__ = __name__
    for nested in descriptor.nested_types:
        setattr(message_class, nested.name, _message_class(nested))
    return message_class


def parse(
    data: bytes,
    message_class: Any,
    *,
    source: str,
    text: bool = False,
    refusal: Callable[[str], Exception] = errors.DataLossError.of,
) -> Any:
    """The message in `data`. A refusal names `source` as the place it came from."""
    from google.protobuf.message import DecodeError

    try:
        return _parse_text(data, message_class) if text else message_class.FromString(data)
    except (DecodeError, ValueError, RecursionError) as error:
        form = "text" if text else "binary"
        # The text parser quotes the offending line, which may hold a whole tensor.
        raise refusal(
            f"{source} does not hold a {form} {message_class.DESCRIPTOR.name}: {error!s:.300}"
        ) from None


def _parse_text(data: bytes, message_class: Any) -> Any:
    from google.protobuf import text_format

    try:
        return text_format.Merge(data.decode("utf-8-sig"), message_class(), descriptor_pool=pool())
    except text_format.Error as error:
        raise ValueError(error) from None
