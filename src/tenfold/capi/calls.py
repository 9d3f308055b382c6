"""What lies between a C function and its body. It is generated, since every step of it counts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from tenfold.base import dtypes, errors
from tenfold.capi import handles, native
from tenfold.capi.buffers import contents
from tenfold.capi.declarations import Function, all_functions, is_handle
from tenfold.capi.handles import Handle, objects
from tenfold.capi.status import Status, as_error

# By annotation: from what C passes to what a body takes, and from its result to what C gets.
READERS: dict[str, Callable[[Any], Any]] = {
    "str": native.read_text,
    "bool": bool,
    "bytes": contents,
    "DType": dtypes.from_enum,
}
WRITERS: dict[str, Callable[[Any], Any]] = {"DType": lambda dtype: dtype.as_datatype_enum}
_COUNTS = ("int", "size_t", "int32_t", "int64_t", "unsignedint")

_TEMPLATE = """
def make(body, name, failed):
    def call({parameters}):
        try:
            {statements}
        except BaseException as problem:
            fail(name, {status}, problem)
            return failed
    return call
"""


def _fail(name: str, status: Handle, problem: BaseException) -> None:
    problem.__traceback__ = None  # its frames would keep tensors until the collector's next run
    if isinstance(found := objects.get(status), Status):
        found.fail(problem)
    else:
        print(f"tenfold: error: {name}: {as_error(problem).message}", file=sys.stderr)


_SCOPE = {**vars(handles), **vars(native), "fail": _fail, "READERS": READERS, "WRITERS": WRITERS}


def _annotation(body: Callable[..., Any], name: str) -> tuple[str, bool]:
    """As it is written, and whether it allows None."""
    written = body.__annotations__.get(name, "")
    if not isinstance(written, str):
        raise TypeError(f"{body.__module__} needs `from __future__ import annotations`")
    return written.removesuffix(" | None"), written.endswith(" | None")


def _item(value: str, c_type: str, annotation: str, optional: bool) -> str:
    if annotation in READERS:
        read = f"READERS[{annotation!r}]({value})"
    elif is_handle(c_type):
        read = value if annotation == "Handle" else f"objects[{value}]"
    else:
        read = value
    return f"({read} if {value} else None)" if optional else read


def _argument(function: Function, body: Callable[..., Any], name: str) -> str:
    """The expression for one of the body's parameters."""
    place = [parameter.name for parameter in function.parameters].index(name)
    value, c_type = f"a{place}", function.parameters[place].type
    annotation, optional = _annotation(body, name)
    if name in function.consumes.split():
        return f"c{place}"
    if not annotation.startswith(("bytes", "list[")) or c_type == "TF_Buffer*" or is_handle(c_type):
        return _item(value, c_type, annotation, optional)
    later = list(enumerate(function.parameters))[place:]
    count = next(f"a{index}" for index, parameter in later if parameter.type in _COUNTS)
    if annotation == "bytes":
        return f"read_bytes({value}, {count})"
    inner = annotation[5:-1]
    item = _item("x", c_type[:-1], inner.removesuffix(" | None"), inner.endswith(" | None"))
    items = f"read_items({value}, {count})"
    items = items if item == "x" else f"[{item} for x in {items}]"
    return f"({items} if {count} >= 0 else None)" if optional else items


def _result(function: Function, body: Callable[..., Any], call: str) -> str:
    annotation, optional = _annotation(body, "return")
    if annotation == "str":
        owners = (f"a{i}" for i, each in enumerate(function.parameters) if is_handle(each.type))
        write = f"keep_text({{}}, {next(owners, 0)})"
    elif annotation in WRITERS:
        write = f"WRITERS[{annotation!r}]({{}})"
    else:
        write = "own({})" if is_handle(function.result) and annotation != "Handle" else "{}"
    if optional:
        return f"failed if (result := {call}) is None else {write.format('result')}"
    return write.format(call)


@cache
def _maker(source: str) -> Any:
    made: dict[str, Any] = {}
    exec(source, _SCOPE, made)
    return made["make"]


def _unimplemented(name: str) -> Callable[[], None]:
    def body():  # type: ignore[no-untyped-def]
        raise errors.UnimplementedError.of(f"Tenfold does not implement {name}")

    return body


def _entry(function: Function) -> Callable[..., Any]:
    body, parameters = function.body or _unimplemented(function.name), function.parameters
    code = body.__code__
    # A body that serves several functions has defaults for the last parameters, which some lack.
    wanted = code.co_varnames[: code.co_argcount]
    while body.__defaults__ and wanted[-1] not in dict(parameters):
        wanted = wanted[:-1]
    consumed = function.consumes.split()
    status, statements = "0", []
    for place, (name, c_type) in enumerate(parameters):
        if name in consumed:
            statements.append(f"c{place} = release(a{place})")
        elif c_type == "TF_Status*" and name not in wanted:
            status = f"a{place}"
            statements.append(f"if {status}: objects[{status}].code[0] = 0")
    call = f"body({', '.join(_argument(function, body, name) for name in wanted)})"
    is_void = function.result == "void"
    statements.append(call if is_void else f"return {_result(function, body, call)}")
    source = _TEMPLATE.format(
        parameters=", ".join(f"a{place}" for place in range(len(parameters))),
        statements="\n            ".join(statements),
        status=status,
    )
    failed = function.failed
    if failed is None and not is_void:
        returned = native.ffi.typeof(getattr(native.lib, function.name)).result
        failed = native.ffi.new(native.ffi.getctype(returned, "*"))[0]
    return _maker(source)(body, function.name, failed)


def start(ffi: Any, lib: Any, built_from: str) -> None:
    """Gives the library's functions their bodies. The library calls this before its first call."""
    from tenfold.capi.sources import digest

    if built_from != digest():
        raise ImportError(
            "this libtensorflow is of another Tenfold: run `tenfold capi build` again"
        )
    for late, real in ((native.ffi, ffi), (native.lib, lib)):
        vars(late).update({name: getattr(real, name) for name in dir(real) if name[0] != "_"})
    native.lib.library = lib
    for function in all_functions():
        if not function.statements:
            ffi.def_extern(function.name)(_entry(function))
