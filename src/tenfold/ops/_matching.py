"""Runs the programs of `_patterns.py`, since each call of RE2 from Python costs many matches.

It backtracks, but only for a number of steps in proportion to the text. A text that needs more,
or that has a character of which classes say nothing, is left to RE2.
"""

from typing import Any

from tenfold.compiler.native import native
from tenfold.ops import _patterns as k

_NO_MATCH, _GIVEN_UP = -1, -2
_NEWLINE = ord("\n")


def _character(text: bytes, at: int) -> tuple[int, int]:
    """The code point here and its size. It is `_NO_MATCH` if there is none, or `_GIVEN_UP`."""
    lead = text[at]
    if lead < 0xC2 or lead > 0xF4:
        return lead if lead < 0x80 else _NO_MATCH, 1
    size = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & 0x7F >> size
    for place in range(at + 1, at + size):
        if place == len(text) or text[place] & 0xC0 != 0x80:
            return _NO_MATCH, 1
        point = point << 6 | text[place] & 63
    is_known = (size == 2 or point >> 5 * size - 4) and point < k.POINTS
    return point if is_known else _GIVEN_UP, size


def _after_members(text: bytes, at: int, stop: int, members: Any) -> int:
    """Where the members from here end. None starts at `stop` or later."""
    while at < stop:
        point, size = _character(text, at)
        if point < 0 or not members[point >> 3] >> (point & 7) & 1:
            return _GIVEN_UP if point == _GIVEN_UP else at
        at += size
    return at


def _is_word(text: bytes, at: int) -> bool:
    byte = text[at] if 0 <= at < len(text) else 0
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 122 or byte == 95


def _holds(check: int, text: bytes, at: int) -> bool:
    if check >= k.BOUNDARY:
        return (_is_word(text, at - 1) != _is_word(text, at)) == (check == k.BOUNDARY)
    if check == k.TEXT_START or check == k.LINE_START:
        return at == 0 or (check == k.LINE_START and text[at - 1] == _NEWLINE)
    return at == len(text) or (check == k.LINE_END and text[at] == _NEWLINE)


def _may_go_on(firsts: Any, step: int, text: bytes, at: int) -> bool:
    return at == len(text) or firsts[step, text[at]]


def _match(text: bytes, at: int, budget: int, machine: Any) -> tuple[int, int]:
    """The end of the match that starts here, and what is left of the budget.

    A row of the stack is an instruction to try at each character from one place back to another,
    or else the complement of a span's number, and its old value.
    """
    code, classes, firsts, stack, spans = machine
    step, depth = 0, 0
    while budget > 0 and depth < len(stack):
        kind, number, budget = code[step, 0], code[step, 1], budget - 1
        step, goes_on = step + 1, 1
        if kind == k.BYTE:
            goes_on, at = at < len(text) and text[at] == number, at + 1
        elif kind == k.CLASS or kind == k.RUN:
            stop = len(text) if kind == k.RUN else min(at + 1, len(text))
            end = _after_members(text, at, stop, classes[number])
            if end == _GIVEN_UP:
                break
            if kind == k.RUN and end > at:
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = step, end - 1, at
                depth += 1
            goes_on, budget, at = kind == k.RUN or end > at, budget - (end - at), end
        elif kind == k.FIRST_HERE or kind == k.FIRST_THERE:
            there = step - 1 + number
            step, other = (step, there) if kind == k.FIRST_HERE else (there, step)
            if not _may_go_on(firsts, step, text, at):
                step = other
            elif _may_go_on(firsts, other, text, at):
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = other, at, at
                depth += 1
        elif kind == k.JUMP:
            step += number - 1
        elif kind == k.SAVE:
            stack[depth, 0], stack[depth, 1], spans[number] = -1 - number, spans[number], at
            depth += 1
        elif kind == k.CHECK:
            goes_on = _holds(number, text, at)
        else:
            return at, budget
        while not goes_on:
            if not depth:
                return _NO_MATCH, budget
            depth -= 1
            step, at, least = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            if step < 0:
                spans[-1 - step] = at
                continue
            while at > least and (not firsts[step, text[at]] or text[at] & 0xC0 == 0x80):
                at -= 1
            stack[depth, 1], depth, goes_on = at - 1, depth + (at > least), 1
    return _GIVEN_UP, 0


def _budget(text: bytes, code: Any) -> int:
    return (len(text) + 16) * (16 + len(code) // 4)


@native
def match_each(
    texts: Any,
    results: Any,
    left: Any,
    code: Any,
    classes: Any,
    firsts: Any,
    stack: Any,
    spans: Any,
) -> None:
    for i in range(len(texts)):
        end, _ = _match(texts[i], 0, _budget(texts[i], code), (code, classes, firsts, stack, spans))
        results[i], left[i] = end >= 0, end == _GIVEN_UP


def _search(text: bytes, at: int, budget: int, machine: Any) -> tuple[int, int]:
    """The end of the first match from here, whose spans it sets, and the rest of the budget."""
    _, _, firsts, _, spans = machine
    while at <= len(text):
        while not _may_go_on(firsts, 0, text, at):
            at += 1
        end, budget = _match(text, at, budget, machine)
        if end != _NO_MATCH:
            spans[0], spans[1] = at, end
            return end, budget
        at += 1
    return _NO_MATCH, budget


@native
def replace_each(
    texts: Any,
    results: Any,
    left: Any,
    code: Any,
    classes: Any,
    firsts: Any,
    stack: Any,
    spans: Any,
    rewrite: Any,
    everywhere: int,
) -> None:
    """The rewrite is bytes, and the complements of groups' numbers."""
    out = bytearray()
    for i in range(len(texts)):
        text, at, copied, last = texts[i], 0, 0, -1
        budget, end = _budget(text, code), 0
        out.clear()
        while at <= len(text) and (everywhere or last < 0):
            for place in range(len(spans)):
                spans[place] = 0
            end, budget = _search(text, at, budget, (code, classes, firsts, stack, spans))
            if end < 0:
                break
            if end == last:  # No empty match may touch the one before it.
                point, size = _character(text, at) if at < len(text) else (0, 1)
                at, budget = (at, 0) if point == _GIVEN_UP else (at + size, budget)
                continue
            out += text[copied : spans[0]]
            for place in range(len(rewrite)):
                if rewrite[place] >= 0:
                    out.append(rewrite[place])
                else:
                    group = -1 - rewrite[place]
                    out += text[spans[2 * group] : spans[2 * group + 1]]
            at = copied = last = end
        left[i] = end == _GIVEN_UP
        if last < 0:
            results[i] = text
        else:
            out += text[copied:]
            results[i] = bytes(out)
