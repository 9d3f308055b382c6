"""C headers, and the functions and types that they declare."""

from __future__ import annotations

import importlib
import pkgutil
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

HANDLE_TYPES: set[str] = set()
_headers: dict[str, Header] = {}


class Parameter(NamedTuple):
    name: str
    type: str  # without `const` or spaces, as in `TF_Tensor**`


def is_handle(c_type: str) -> bool:
    return c_type.endswith("*") and c_type[:-1] in HANDLE_TYPES


def _plain(c_type: str) -> str:
    return re.sub(r"\bconst\b|\s", "", c_type)


def _parameter(place: int, text: str) -> Parameter:
    if callback := re.search(r"\(\s*\*(\w*)\)", text):
        return Parameter(callback[1] or f"_{place}", "callback")
    if named := re.fullmatch(r"(.*[\s*])(\w+)", text.removeprefix("const ")):
        return Parameter(named[2], _plain(named[1]))
    return Parameter(f"_{place}", _plain(text))


@dataclass
class Function:
    """With neither a Python `body` nor C `statements`, it is unimplemented."""

    prototype: str
    body: Callable[..., Any] | None = None
    statements: str = ""
    consumes: str = ""  # the parameters whose handles end with the call
    failed: Any = None  # the result after an error, if not zero
    aliases: str = ""  # more symbols for it, such as those of C++

    def __post_init__(self) -> None:
        self.prototype = " ".join(self.prototype.split())
        head, _, self._inside = self.prototype[:-1].partition("(")
        self.name, self.result = _parameter(0, head)

    @cached_property
    def parameters(self) -> list[Parameter]:
        texts = re.findall(r"(?:[^,(]|\([^)]*\))+", self._inside)
        return [_parameter(place, x.strip()) for place, x in enumerate(texts) if x != "void"]

    @property
    def is_public(self) -> bool:
        return self.name.startswith("TF")

    @property
    def is_implemented(self) -> bool:
        return bool(self.body or self.statements)


class Header:
    """A header. Its path, like those that it includes, is relative to `tensorflow/c/`."""

    def __init__(self, path: str, includes: str = "") -> None:
        self.path = path
        self.includes = includes.split()
        self.opaque: list[str] = []
        self.types: list[str] = []
        self.code: list[str] = []
        self.private_code: list[str] = []
        self.functions: list[Function] = []
        _headers[path] = self

    def handles(self, names: str, tag: str = "") -> None:
        """Opaque types. `tag` names the struct, where that differs from the type's name."""
        HANDLE_TYPES.update(names.split())
        self.opaque += [f"typedef struct {tag or name} {name};" for name in names.split()]

    def declare(self, text: str) -> None:
        """Structs, enums, typedefs and macros."""
        self.types.append(textwrap.dedent(text).strip())

    def verbatim(self, text: str) -> None:
        """C that only the compiler reads: inline functions, and a plugin's entry points."""
        self.code.append(textwrap.dedent(text).strip())

    def private(self, text: str) -> None:
        """C that only the library's glue sees."""
        self.private_code.append(textwrap.dedent(text).strip())

    def __call__(self, prototype: str, **options: Any) -> Callable[[F], F]:
        def declare(body: F) -> F:
            self.functions.append(Function(prototype, body, **options))
            return body

        return declare

    def family(self, template: str) -> Callable[..., Any]:
        """Declares prototypes that differ only in what fills the braces, which may be nothing."""

        def declare(*parts: str, **options: Any) -> Any:
            return self(re.sub(r", (?=[,)])", "", template.format(*parts)), **options)

        return declare

    def deleter(self, prototype: str) -> None:
        """A function that does nothing but end its handle."""
        function = Function(prototype, lambda: None)
        function.consumes = function.parameters[0].name
        self.functions.append(function)

    def glue(self, prototype: str, statements: str) -> None:
        """A function in C. There too, handles are `uintptr_t` and nothing is `const`."""
        self.functions.append(Function(prototype, statements=textwrap.dedent(statements).strip()))

    def unimplemented(self, prototypes: str) -> None:
        """Functions, each ended by a semicolon, that are exported and report UNIMPLEMENTED."""
        self.functions += map(Function, prototypes.split(";")[:-1])


@cache
def all_headers() -> list[Header]:
    """Every header, after those that it includes."""
    package = importlib.import_module("tenfold.capi.headers")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    ordered: dict[str, Header] = {}

    def add(path: str) -> None:
        for included in _headers[path].includes:
            add(included)
        ordered.setdefault(path, _headers[path])

    for path in sorted(_headers):
        add(path)
    return list(ordered.values())


def all_functions() -> list[Function]:
    by_name = [sorted(header.functions, key=lambda f: f.name) for header in all_headers()]
    return [function for functions in by_name for function in functions]
