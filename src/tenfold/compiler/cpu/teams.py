"""Loops of short steps, such as a recurrent layer's, that the threads go through together.

Handing each step to the pool would cost more than the step. In a team every member has its own
copy of the loop's state and does the light steps itself, so members meet only to exchange the
results of the steps that they share. Those are kept twice, for even and odd trips.

The caller leads. It takes over the share of a member that does not turn up, which then leaves: as
in the pool, a worker that is asleep or lost costs time, never a result.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from tenfold.compiler.cpu.kernel import (
    FRAME,
    OPERANDS,
    TASK,
    THREAD,
    Kernel,
    clocked,
    count_from,
    prefetch,
)
from tenfold.compiler.cpu.pool import EAGER_SPINS
from tenfold.compiler.elements import LINE, Buffer, Start, accesses
from tenfold.compiler.llvm.builder import Builder, Reg, literal
from tenfold.compiler.nests import Nest
from tenfold.compiler.schedule import Loop

_MAX_BYTES = 64 << 10  # of the state, and of the exchange
_MAX_CYCLES = 100_000  # of a trip: a longer one hardly notices the pool
_FETCHED = 4096  # bytes of a result that are asked for all at once
_SIGNAL = 2 * LINE  # a word that threads watch has a pair of lines to itself


class Callee(NamedTuple):
    function: Reg
    operands: Reg
    clock: int | None


def _offsets(buffers: Iterable[Buffer]) -> tuple[dict[Buffer, int], int]:
    offsets, total = {}, 0
    for buffer in buffers:
        offsets[buffer], total = total, total + buffer.nbytes + -buffer.nbytes % _SIGNAL
    return offsets, total


class Team:
    """`kernels` are the loop's body, in order.

    Its room has two signals for each member, the two exchanges, and each member's state.
    A member's frame is a copy of the call's `words`, then its state and this trip's exchange.
    """

    def __init__(self, loop: Loop, kernels: Mapping[Nest, Kernel], words: int) -> None:
        self.loop, self.kernels, self.words = loop, kernels, words
        self.shared = [nest for nest in kernels if kernels[nest].tasks > 1]
        sizes = [min(kernels[nest].tasks, kernels[nest].target.threads) for nest in self.shared]
        self.size = min(sizes, default=1)
        read = {x.view.buffer for nest in kernels for x in accesses(nest.read)}
        light = [nest for nest in kernels if nest not in self.shared]
        # What nothing in the loop reads, such as a stack of outputs, is the leader's to write.
        self.leaders = [nest for nest in light if read.isdisjoint(nest.written)]
        own = [x for nest in light if nest not in self.leaders for x in nest.written]
        own += [view.buffer for view, _ in loop.counters]
        self.own, self.own_bytes = _offsets(dict.fromkeys(own))
        self.exchanged, self.exchange_bytes = _offsets(x for n in self.shared for x in n.written)
        self.first_exchange = 2 * self.size * _SIGNAL
        self.first_state = self.first_exchange + 2 * self.exchange_bytes
        self.nbytes = self.first_state + self.size * self.own_bytes

    @property
    def pays(self) -> bool:
        writers = Counter(buffer for nest in self.kernels for buffer in nest.written)
        return (
            self.size > 1
            and sum(self.kernels[nest].cycles for nest in self.kernels) <= _MAX_CYCLES
            and max(self.own_bytes, self.exchange_bytes) <= _MAX_BYTES
            and all(writers[x] == 1 and x not in self.loop.carried for x in self.exchanged)
            and all(x.argument is None for x in (*self.own, *self.exchanged))
        )

    def place(self, start: Start) -> tuple[int, int] | None:
        """As an entry of a member's frame and an offset, unless it is where it always is."""
        for slot, offsets in enumerate((self.own, self.exchanged), self.words):
            if start[0] in offsets:
                return slot, offsets[start[0]] + start[1]
        return None

    def open(self, b: Builder, room: Reg) -> None:
        for start in range(0, self.first_exchange, _SIGNAL):
            b.store(b.index(0), b.offset(room, start), 8)


class Member:
    """Writes the kernel of which each member runs one task. Its operands are the room."""

    def __init__(
        self, team: Team, callees: Mapping[Nest, Callee], address: Callable[[Start, Builder], Reg]
    ) -> None:
        self.team, self.callees, self.address = team, callees, address
        self.b = b = Builder()
        self.frame = b.alloca(f"[{team.words + 2} x i64]")
        self.state = b.offset(
            b.offset(OPERANDS, team.first_state), b.binary("mul", TASK, team.own_bytes)
        )
        self.patience, self.leads = b.alloca("i64"), b.compare("icmp eq", TASK, 0)

    def _copy(self, target: Reg, source: Reg, nbytes: int) -> None:
        count, volatile = self.b.index(nbytes), literal(0, "i1")
        self.b.call("llvm.memcpy.p0.p0.i64", "void", target, source, count, volatile)

    def write(self) -> Builder:
        b, team, loop = self.b, self.team, self.team.loop
        carried = [(x, at) for x, at in team.own.items() if x in loop.carried]
        self._copy(self.frame, FRAME, 8 * team.words)
        b.store(self.state, b.offset(self.frame, team.words, "i64"), 8)
        b.store(b.index(EAGER_SPINS), self.patience, 8)
        for buffer, at in carried:
            self._copy(b.offset(self.state, at), self.address((buffer, 0), b), buffer.nbytes)
        with b.loop(0, loop.trips or 0) as trip:
            self._trip(trip)
        with b.when(self.leads):
            for buffer, at in carried:
                self._copy(self.address((buffer, 0), b), b.offset(self.state, at), buffer.nbytes)
        return b

    def _trip(self, trip: Reg) -> None:
        b, team = self.b, self.team
        side = b.binary("mul", b.binary("and", trip, 1), team.exchange_bytes)
        exchange = b.offset(b.offset(OPERANDS, side), team.first_exchange)
        b.store(exchange, b.offset(self.frame, team.words + 1, "i64"), 8)
        for view, start in team.loop.counters:
            b.store(count_from(b, start, trip, view), b.offset(self.state, team.own[view.buffer]))
        for nest in team.kernels:
            with clocked(b, self.callees[nest].clock, self.leads):
                if nest in team.shared:
                    turn = b.binary("mul", trip, len(team.shared))
                    self._share(nest, b.binary("add", turn, 1 + team.shared.index(nest)), exchange)
                else:
                    with b.when(self.leads if nest in team.leaders else literal(1, "i1")):
                        self._call(nest, b.index(0))

    def _call(self, nest: Nest, task: Reg) -> None:
        function, operands, _ = self.callees[nest]
        self.b.call(function, "void", self.frame, operands, task, THREAD)

    def _signals(self, member: Reg) -> tuple[Reg, Reg]:
        """The last turns at which the member's share was claimed, and was done."""
        claimed = self.b.offset(OPERANDS, self.b.binary("mul", member, 2 * _SIGNAL))
        return claimed, self.b.offset(claimed, _SIGNAL)

    def _try_share(self, nest: Nest, turn: Reg, member: Reg) -> Reg:
        """Does a member's share unless another has claimed it, and says whether it did."""
        b, (claimed, done) = self.b, self._signals(member)
        before, tasks = b.binary("sub", turn, 1), self.team.kernels[nest].tasks
        swap = b.emit(f"cmpxchg {claimed}, {before}, {turn} acquire monotonic", "{i64, i1}")
        with b.when(won := b.emit(f"extractvalue {swap}, 1", "i1")):
            ends = member, b.binary("add", member, 1)
            first, last = (
                b.binary("udiv", b.binary("mul", x, tasks), self.team.size) for x in ends
            )
            with b.loop(first, last) as task:
                self._call(nest, task)
            b.line(f"store atomic {turn}, {done} release, align 8")
        return won

    def _share(self, nest: Nest, turn: Reg, exchange: Reg) -> None:
        b = self.b
        with b.when(b.binary("xor", self._try_share(nest, turn, TASK), 1)):
            b.line(f"ret void\n{b.fresh('left')}:")  # its state may be stale by now
        with b.loop(0, self.team.size) as member:
            b.repeat([b.index(0)], lambda spins: self._await(nest, turn, member, spins))
        for buffer in nest.written:
            for start in range(0, min(buffer.nbytes, _FETCHED), LINE):
                prefetch(b, b.offset(exchange, self.team.exchanged[buffer] + start), level=1)

    def _await(self, nest: Nest, turn: Reg, member: Reg, spins: Reg) -> tuple[Reg, list[Reg]]:
        b = self.b
        done = b.emit(f"load atomic i64, {self._signals(member)[1]} acquire, align 8", "i64")
        with b.when(waits := b.compare("icmp slt", done, turn)):
            is_late = b.compare("icmp eq", spins, b.load(self.patience, "i64", align=8))
            takes_over = b.binary("and", is_late, self.leads)
            with b.when(takes_over), b.when(self._try_share(nest, turn, member)):
                b.store(b.index(0), self.patience, 8)
            b.call(Reg("@idle", "ptr"), "void", spins)
        return waits, [b.binary("add", spins, 1)]
