"""Regular expressions, in RE2's syntax and with its rules for replacing."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from tenfold.compiler.mode import asked_mode
from tenfold.compiler.native import Native
from tenfold.core.attributes import as_bytes
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops._matching import match_each, replace_each
from tenfold.ops._operands import scalar
from tenfold.ops._patterns import program
from tenfold.ops._strings import compiled_pattern, each
from tenfold.ops._texts import volume

_ESCAPE = re.compile(rb"(?s)\\(.?)")
_CHARACTER = re.compile(
    rb"(?s)(?:[\xc2-\xdf]|\xe0[\xa0-\xbf]|[\xe1-\xef][\x80-\xbf]"
    rb"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf])[\x80-\xbf]|.?"
)
_DEPTH = 1024  # choices that a match may have open
_A_SEARCH = 10  # steps of Python, that a call of RE2 takes
_A_PROGRAM = 10_000  # steps, that making one takes


class _Matcher:
    """RE2 does a pattern's work until making a program for it would have paid."""

    groups: tuple[int, ...] = ()

    def __init__(self, pattern: bytes) -> None:
        self.regex, self._steps = compiled_pattern(pattern), 0.0

    def _each(
        self, x: np.ndarray, by_re2: Callable[[bytes], Any], loop: Native, steps: float, *rest: Any
    ) -> np.ndarray:
        self._steps += steps
        is_due = loop.pays(steps) and (self._steps > _A_PROGRAM or asked_mode() == "always")
        dtype = np.uint8 if (is_whole := loop is match_each) else object
        if not is_due or (own := program(self.regex.pattern, self.groups, is_whole)) is None:
            return each(by_re2, x, dtype)
        texts, results, left = x.ravel(), np.empty(x.size, dtype), np.empty(x.size, np.uint8)
        spans = np.empty(2 * max(self.groups, default=0) + 2, np.int64)
        loop(texts, results, left, *own, np.empty((_DEPTH, 3), np.int64), spans, *rest)
        if len(others := left.nonzero()[0]):
            results[others] = each(by_re2, texts[others], dtype)
        return results.reshape(x.shape)

    def _matches(self, text: bytes) -> bool:
        return self.regex.fullmatch(text) is not None

    def matches(self, x: np.ndarray) -> np.ndarray:
        return self._each(x, self._matches, match_each, _A_SEARCH * x.size).view(bool)


class _Replacer(_Matcher):
    def __init__(self, pattern: bytes, rewrite: bytes, everywhere: bool) -> None:
        super().__init__(pattern)
        self.everywhere = everywhere
        first, *rest = _ESCAPE.split(rewrite)
        self.pieces: list[Any] = [first]  # literals and groups' numbers, up to a bad escape
        for escaped, literal in zip(rest[::2], rest[1::2], strict=True):
            if escaped != b"\\" and not escaped.isdigit():
                break
            self.pieces += [int(escaped) if escaped.isdigit() else escaped, literal]
        self.groups = tuple(piece for piece in self.pieces if isinstance(piece, int))
        codes = ([~piece] if isinstance(piece, int) else piece for piece in self.pieces)
        self.rewrite = np.fromiter(chain.from_iterable(codes), np.int64)
        # RE2 reports a rewrite that it cannot use, but TensorFlow goes on with the text as it is.
        self.is_usable = max(self.groups, default=0) <= self.regex.groups and (
            everywhere or len(self.pieces) > len(rest)
        )

    def _replaced(self, text: bytes) -> bytes:
        parts = []
        position, last_end = 0, -1
        while match := self.regex.search(text, position):
            start, end = match.span()
            if end == last_end:  # No empty match may touch the one before it.
                if position == len(text):
                    break
                skipped = _CHARACTER.findall(text, position, position + 4)[0]
                parts.append(skipped)
                position += len(skipped)
                continue
            parts.append(text[position:start])
            parts += [match[x] or b"" if isinstance(x, int) else x for x in self.pieces]
            position = last_end = end
            if not self.everywhere:
                break
        return b"".join(parts) + text[position:]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if not self.is_usable:
            return x
        steps = 2 * _A_SEARCH * x.size + volume(x) / 2
        return self._each(
            x, self._replaced, replace_each, steps, self.rewrite, int(self.everywhere)
        )


_matcher, _replacer = lru_cache(256)(_Matcher), lru_cache(256)(_Replacer)


@host_op(
    "RegexReplace",
    "input: string, pattern: string, rewrite: string -> output: string",
    replace_global=True,
)
def replace(
    x: np.ndarray, pattern: np.ndarray, rewrite: np.ndarray, *, replace_global: bool
) -> Any:
    return _replacer(scalar(pattern, "pattern"), scalar(rewrite, "rewrite"), replace_global)(x)


@host_op(
    "StaticRegexReplace",
    "input: string -> output: string",
    pattern=str,
    rewrite=str,
    replace_global=True,
)
def static_replace(x: np.ndarray, *, pattern: str, rewrite: str, replace_global: bool) -> Any:
    return _replacer(as_bytes(pattern), as_bytes(rewrite), replace_global)(x)


@host_op("RegexFullMatch", "input: string, pattern: string -> output: bool")
def full_match(x: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    return _matcher(scalar(pattern, "pattern")).matches(x)


@host_op("StaticRegexFullMatch", "input: string -> output: bool", pattern=str)
def static_full_match(x: np.ndarray, *, pattern: str) -> np.ndarray:
    return _matcher(as_bytes(pattern)).matches(x)


not_differentiable("RegexReplace")
