"""What translated code does with CPython's `bytes`, and with bytes that it gathers to make one."""

from __future__ import annotations

from tenfold.compiler.llvm.builder import Builder, Reg, literal
from tenfold.compiler.llvm.objects import SIZE, TYPE, address_of, field

BYTES_TYPE, NULL = address_of(bytes), Reg("null", "ptr")
IMPORTS = (
    "PyBytes_FromStringAndSize",
    "PyMem_RawFree",
    "PyMem_RawRealloc",
    "Py_DecRef",
    "Py_IncRef",
)
_RECENT_BITS = 9
_SHORT = 4  # bytes, up to which strings are likely to repeat


def copy(b: Builder, target: Reg, source: Reg, nbytes: Reg) -> None:
    b.call("llvm.memmove.p0.p0.i64", "void", target, source, nbytes, literal(0, "i1"))


def difference(b: Builder, start: Reg, size: Reg, other: Reg, other_size: Reg) -> Reg:
    """A number that is zero if two strings are equal. Padding is one object many times over."""
    b.store(gap := b.binary("sub", size, other_size), result := b.alloca("i64"))
    with b.when(b.binary("and", b.compare("icmp eq", gap, 0), b.compare("icmp ne", start, other))):
        b.store(b.cast("sext", b.call("memcmp", "i32", start, other, size), "i64"), result)
    return b.load(result, "i64")


def _short_key(b: Builder, start: Reg, size: Reg) -> Reg:
    """A number that differs between all strings of one to four bytes."""
    key, last = size, b.binary("sub", size, 1)
    for place in range(_SHORT):
        byte = b.load(b.offset(start, b.intrinsic("umin", last, place)), "i8")
        key = b.binary("or", b.binary("shl", key, 8), b.cast("zext", byte, "i64"))
    return key


class Maker:
    """Making an object costs more than most string ops, so one that exists is used if it can be.

    A table holds short strings that were made lately. It is emptied when a string is dropped.
    """

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._type = f"[{2 << _RECENT_BITS} x i64]"
        self._recent = b.alloca(self._type)
        self._forget()

    def _forget(self) -> None:
        nbytes, zero = self.b.index(16 << _RECENT_BITS), literal(0, "i8")
        self.b.call("llvm.memset.p0.i64", "void", self._recent, zero, nbytes, literal(0, "i1"))

    def made(self, start: Reg, size: Reg, owner: Reg) -> Reg:
        """A new reference, or null for lack of memory. The bytes lie in `owner`, or it is null."""
        b = self.b
        found, entry, key = b.alloca("ptr"), b.alloca("ptr"), b.alloca("i64")
        b.store(NULL, found)
        b.store(NULL, entry)
        with b.when(b.compare("icmp ult", b.binary("sub", size, 1), _SHORT)):
            b.store(own := _short_key(b, start, size), key)
            slot = b.binary("lshr", b.binary("mul", own, 0x1E3779B97F4A7C15), 64 - _RECENT_BITS)
            b.store(place := b.offset(self._recent, slot, "[2 x i64]"), entry)
            with b.when(b.compare("icmp eq", b.load(place, "i64"), own)):
                b.store(b.load(b.offset(place, 8), "ptr"), found)
        with b.when(b.compare("icmp ne", owner, NULL)):
            is_whole = b.compare("icmp eq", field(b, owner, SIZE, "i64"), size)
            b.store(b.select(is_whole, owner, b.load(found, "ptr")), found)
        with b.when(b.compare("icmp ne", known := b.load(found, "ptr"), NULL)):
            b.call("Py_IncRef", "void", known)
        with b.when(b.compare("icmp eq", known, NULL)):
            b.store(new := b.call("PyBytes_FromStringAndSize", "ptr", start, size), found)
            with b.when(b.compare("icmp ne", place := b.load(entry, "ptr"), NULL)):
                b.store(b.load(key, "i64"), place)
                b.store(new, b.offset(place, 8))
        return b.load(found, "ptr")

    def put(self, text: Reg, address: Reg) -> None:
        b = self.b
        old = b.load(address, "ptr")
        b.store(text, address)
        with b.when(b.compare("icmp eq", field(b, old, TYPE), BYTES_TYPE)):
            self._forget()
        b.call("Py_DecRef", "void", old)


class Buffer:
    """A `bytearray`. It moves as it grows, so nothing else may keep a place in it."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self._start, self._size, self._room = b.alloca("ptr"), b.alloca("i64"), b.alloca("i64")
        b.store(NULL, self._start)
        b.store(b.index(0), self._room)

    @property
    def start(self) -> Reg:
        return self.b.load(self._start, "ptr")

    @property
    def size(self) -> Reg:
        return self.b.load(self._size, "i64")

    def clear(self) -> None:
        self.b.store(self.b.index(0), self._size)

    def grow(self, count: Reg) -> tuple[Reg, Reg]:
        """Whether there is memory for so many more bytes, and where they go."""
        b, old = self.b, self.size
        b.store(size := b.binary("add", old, count), self._size)
        with b.when(b.compare("icmp ugt", size, b.load(self._room, "i64"))):
            room = b.binary("add", b.binary("shl", size, 1), 256)
            moved = b.call("PyMem_RawRealloc", "ptr", self.start, room)
            with b.when(b.compare("icmp ne", moved, NULL)):
                b.store(moved, self._start)
                b.store(room, self._room)
        return b.compare("icmp ule", size, b.load(self._room, "i64")), b.offset(self.start, old)

    def free(self) -> None:
        self.b.call("PyMem_RawFree", "void", self.start)
