"""Turns a pattern that RE2 has accepted into a program for `_matching.py`.

Only its structure is read here. RE2 says which characters a class or an escape stands for. What is
rare, and loops that may match nothing, where backtracking differs from RE2, have no program.
"""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from tenfold.ops._strings import compiled_pattern

# An instruction is one of these and a number. Targets are relative to the instruction.
BYTE, CLASS, RUN, FIRST_HERE, FIRST_THERE, JUMP, SAVE, CHECK, DONE = range(9)
TEXT_START, TEXT_END, LINE_START, LINE_END, BOUNDARY, NO_BOUNDARY = range(6)
POINTS = 0x20000  # classes are known below this code point

_LONGEST = 4000  # instructions
_MOST_CLASSES = 100
_CHECKS = {r"\A": TEXT_START, r"\z": TEXT_END, r"\b": BOUNDARY, r"\B": NO_BOUNDARY}
_REPEATS = {"*": "0,", "+": "1,", "?": "0,1"}
_COUNT = r"(?:0|[1-9]\d{0,3})"
_TOKEN = re.compile(
    rf"""(?sax)
    (?P<group> \( (?: \?P?<\w+> | \?(?P<flags>[ims-]*)(?P<scope>[:)]) )? )
    | (?P<repeat> (?P<count> [*+?] | \{{{_COUNT}(?:,{_COUNT}?)?\}} ) (?P<lazy>\?)? )
    | (?P<class> \[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|[^]])*+\] | \. | \\[dDsSwWafnrtv]
        | \\[pP](?:\{{.*?\}}|.) | \\x(?:\{{\w+\}}|..) )
    | (?P<check> [$^] | \\[AzbB] )
    | (?P<mark> [|)] | \\\w )
    | (?P<literal> \\?. )"""
)

Code = list[tuple[int, int]]


class _Part(NamedTuple):
    code: Code
    may_be_empty: bool


class Program(NamedTuple):
    code: np.ndarray
    classes: np.ndarray  # a bit for each code point
    firsts: np.ndarray  # for each instruction, the bytes at which it may go on to a match


@cache
def _alphabet() -> tuple[bytes, np.ndarray]:
    """Every character in order, and where each starts."""
    text = np.arange(POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    data = text.encode(errors="surrogatepass")
    return data, np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)


@lru_cache(256)
def _members(atom: str) -> np.ndarray:
    (data, starts), flags = _alphabet(), np.zeros(POINTS, bool)
    runs = [match.span() for match in compiled_pattern(f"{atom}+".encode()).finditer(data)]
    for first, last in starts.searchsorted(runs).tolist():
        flags[first:last] = True
    return np.packbits(flags, bitorder="little")


def _either(options: list[_Part]) -> _Part:
    backwards: Code = options[-1].code[::-1]
    for code, _ in options[-2::-1]:
        backwards += [(JUMP, len(backwards) + 1), *code[::-1], (FIRST_HERE, len(code) + 2)]
    return _Part(backwards[::-1], any(option.may_be_empty for option in options))


def _in_turn(parts: list[_Part]) -> _Part:
    code = [instruction for part in parts for instruction in part.code]
    return _Part(code, all(part.may_be_empty for part in parts))


def _repeated(part: _Part, count: str, is_lazy: bool) -> _Part:
    least, comma, most = _REPEATS.get(count, count.strip("{}")).partition(",")
    code, size, fork = part.code, len(part.code), FIRST_THERE if is_lazy else FIRST_HERE
    if size * int(most or least) > _LONGEST or (comma and not most and part.may_be_empty):
        raise NotImplementedError
    if not comma or most:
        spare = range(int(most or least) - int(least), 0, -1)
        rest = [each for left in spare for each in [(fork, left * (size + 1)), *code]]
    elif size == 1 and code[0][0] == CLASS and not is_lazy:
        rest = [(RUN, code[0][1])]
    else:
        rest = [(fork, size + 2), *code, (JUMP, -size - 1)]
    return _Part(code * int(least) + rest, part.may_be_empty or least == "0")


class _Parser:
    def __init__(self, pattern: str, wanted: tuple[int, ...]) -> None:
        self.tokens, self.wanted = _TOKEN.finditer(pattern), wanted
        self.groups, self.classes = 0, dict[str, int]()

    def options(self, flags: frozenset[str]) -> _Part:
        """Up to the end of the group."""
        options: list[list[_Part]] = [[]]
        for token in self.tokens:
            if token[0] == ")":
                break
            if token[0] == "|":
                options.append([])
            elif token["repeat"] and options[-1] and options[-1][-1].code:
                options[-1].append(
                    _repeated(options[-1].pop(), token["count"], bool(token["lazy"]))
                )
            elif token["scope"]:
                on, _, off = token["flags"].partition("-")
                own = (flags | set(on)) - set(off)
                options[-1].append(self.options(own) if token["scope"] == ":" else _Part([], True))
                flags = flags if token["scope"] == ":" else own
            else:
                options[-1].append(self._atom(token, flags))
            if sum(len(part.code) for part in options[-1]) > _LONGEST:
                raise NotImplementedError
        return _either(list(map(_in_turn, options)))

    def _atom(self, token: re.Match[str], flags: frozenset[str]) -> _Part:
        text = token[0]
        if token["group"]:
            self.groups = number = self.groups + 1
            code, may_be_empty = self.options(flags)
            if number in self.wanted:
                code = [(SAVE, 2 * number), *code, (SAVE, 2 * number + 1)]
            return _Part(code, may_be_empty)
        if token["check"]:
            edge = (LINE_START if "m" in flags else TEXT_START) + (text == "$")
            return _Part([(CHECK, _CHECKS.get(text, edge))], True)
        if token["literal"] and "i" not in flags:
            return _Part([(BYTE, byte) for byte in text[-1].encode()], False)
        # In `[+-[:x:]]` a range ends at the second bracket.
        if token["mark"] or token["repeat"] or "-[:" in text or len(self.classes) > _MOST_CLASSES:
            raise NotImplementedError
        atom = f"(?{''.join(sorted(flags))}:{text})"
        return _Part([(CLASS, self.classes.setdefault(atom, len(self.classes)))], False)


def _firsts(code: Code, classes: list[np.ndarray]) -> np.ndarray:
    """Sets of bytes are worked out as the bits of integers."""
    every = (1 << 256) - 1
    starts = [int.from_bytes(bits[:16], "little") | every >> 0xC2 << 0xC2 for bits in classes]
    sets, known = [0] * len(code), None
    while sets != known:
        known = sets.copy()
        for at, (kind, number) in reversed(list(enumerate(code))):
            own = 1 << number if kind == BYTE else every if kind == DONE else 0
            own |= starts[number] if kind in (CLASS, RUN) else 0
            own |= sets[at + number] if kind in (FIRST_HERE, FIRST_THERE, JUMP) else 0
            sets[at] = own | (0 if kind in (BYTE, CLASS, JUMP, DONE) else sets[at + 1])
            if (kind, number) == (CHECK, TEXT_END):
                sets[at] = 0
    bits = np.frombuffer(b"".join(each.to_bytes(32, "little") for each in sets), np.uint8)
    return np.unpackbits(bits, bitorder="little").reshape(-1, 256)


@lru_cache(64)
def program(pattern: bytes, groups: tuple[int, ...], is_whole: bool) -> Any:
    """A `Program` that notes where these groups match, or None."""
    try:
        parser = _Parser(pattern.decode(), groups)
        code = parser.options(frozenset()).code + [(CHECK, TEXT_END)] * is_whole + [(DONE, 0)]
    except (NotImplementedError, RecursionError, UnicodeDecodeError):
        return None
    classes = list(map(_members, parser.classes))
    table = np.array(classes, np.uint8).reshape(-1, POINTS // 8)
    return Program(np.array(code), table, _firsts(code, classes))
