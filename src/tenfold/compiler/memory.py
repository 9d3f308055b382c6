"""Lays a schedule's temporary buffers out in one arena, reusing the space of dead ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tenfold.compiler.elements import Buffer
from tenfold.compiler.schedule import Branch, Loop

Lifetimes = dict[Buffer, list[int]]

_SLOT_RATIO = 32  # buffers that differ more in size do not share a slot


def lifetimes(steps: Sequence[Any]) -> Lifetimes:
    """When each buffer is first and last used. A step is a loop, a branch, or has `buffers`."""
    spans: Lifetimes = {}
    clock = itertools.count()

    def use(buffers: Iterable[Buffer], moment: int) -> None:
        for buffer in buffers:
            span = spans.setdefault(buffer, [moment, moment])
            span[1] = max(span[1], moment)

    def visit(steps: Sequence[Any]) -> set[Buffer]:
        used: set[Buffer] = set()
        for step in steps:
            start = next(clock)
            if isinstance(step, Loop):
                use(own := [step.going_on.buffer, *step.carried], start)
                inside = visit(step.test) | visit(step.body) | set(own)
                # What comes from before the loop must last through its final iteration.
                use([buffer for buffer in inside if spans[buffer][0] <= start], next(clock))
                used |= inside
            elif isinstance(step, Branch):
                use([step.index.buffer], start)
                used.update([step.index.buffer], *map(visit, step.branches))
            else:
                use(step.buffers, start)
                used.update(step.buffers)
        return used

    visit(steps)
    return spans


@dataclass(eq=False)
class _Slot:
    nbytes: int
    busy_until: int
    buffers: list[Buffer]


def plan_arena(spans: Lifetimes, alignment: int) -> int:
    """Sets the buffers' offsets and returns the arena's size.

    Buffers take turns in slots, each in the middle of its slot. Threads split a buffer from its
    start to its end, so each then keeps writing the memory that its own core has cached. Taking a
    line from another core can cost ten times as much, even if its contents are dead.
    """
    slots: list[_Slot] = []
    for buffer, (first, last) in sorted(spans.items(), key=lambda item: item[1][0]):
        if buffer.argument is None:
            size = -(-buffer.nbytes // alignment) * alignment
            near = range(size // _SLOT_RATIO, size * _SLOT_RATIO + 1)
            free = [slot for slot in slots if slot.busy_until < first and slot.nbytes in near]
            if not free:
                slots.append(_Slot(size, last, []))
            slot = min(free or slots[-1:], key=lambda s: (s.nbytes < size, abs(s.nbytes - size)))
            slot.nbytes, slot.busy_until = max(slot.nbytes, size), last
            slot.buffers.append(buffer)
    start = 0
    for slot in slots:
        for buffer in slot.buffers:
            buffer.offset = start + (slot.nbytes - buffer.nbytes) // (2 * alignment) * alignment
        start += slot.nbytes
    return start
