"""The 64-bit string hashes that models depend on: FarmHash, MurmurHash and SipHash.

`& MASK` is there for Python's integers, which do not wrap: it comes before every right shift.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.compiler.native import native, word
from tenfold.ops._texts import volume

MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR = 0xC6A4A7935BD1E995


def _rotate(x: int, bits: int) -> int:
    """To the right. The bits above the 64th are left for the next mask."""
    return (x & MASK) >> bits | x << 64 - bits


def mix(x: Any) -> Any:
    x = x & MASK
    return x ^ x >> 47


def _fold(u: int, v: int, factor: int) -> int:
    return mix((v ^ mix((u ^ v) * factor)) * factor) * factor & MASK


def farm(text: bytes) -> int:
    n = len(text)
    if n == 0:
        return _K2
    if n < 4:
        y, z = text[0] + (text[n >> 1] << 8), n + (text[n - 1] << 2)
        return mix(y * _K2 ^ z * _K0) * _K2 & MASK
    if n > 64:
        return _farm_long(text)
    factor = _K2 + n * 2
    if n < 8:
        return _fold(n + (word(text, 0, 4) << 3), word(text, n - 4, 4), factor)
    if n <= 16:
        a, b = word(text, 0) + _K2, word(text, n - 8)
        return _fold(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    a, b, c = word(text, 0) * (_K1 if n <= 32 else _K2), word(text, 8), word(text, n - 8) * factor
    y = _rotate(a + b, 43) + _rotate(c, 30) + word(text, n - 16) * _K2
    z = _fold(y, a + _rotate(b + _K2, 18) + c, factor)
    if n <= 32:
        return z
    e, f, g = word(text, 16) * factor, word(text, 24), (y + word(text, n - 32)) * factor
    y = _rotate(e + f, 43) + _rotate(g, 30) + (z + word(text, n - 24)) * factor
    return _fold(y, e + _rotate(f + a, 18) + g, factor)


def _absorb(half: bytes, a: int, b: int) -> tuple[int, int]:
    first, last = a + word(half, 0), word(half, 24)
    a = first + word(half, 8) + word(half, 16)
    return (a + last) & MASK, (_rotate(b + first + last, 21) + _rotate(a, 44) + first) & MASK


def _farm_block(block: bytes, state: Any, factor: int, weight: int) -> Any:
    x, y, z, (v0, v1), (w0, w1) = state
    x = _rotate(x + y + v0 + word(block, 8), 37) * factor ^ w1 * weight
    y = _rotate(y + v1 + word(block, 48), 42) * factor + v0 * weight + word(block, 40)
    z = _rotate(z + w0, 33) * factor
    v, w = _absorb(block, v1 * factor, x + w0), _absorb(block[32:], z + w1, y + word(block, 16))
    return z & MASK, y & MASK, x & MASK, v, w


def _farm_long(text: bytes) -> int:
    n, y = len(text), 81 * _K1 + 113
    state = word(text, 0) + 81 * _K2, y, mix(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    for start in range(0, n - 64, 64):
        state = _farm_block(text[start : start + 64], state, _K1, 1)
    x, y, z, (v0, v1), (w0, w1) = state
    factor, w0 = _K1 + ((z & 0xFF) << 1), w0 + ((n - 1) & 63)
    state = x, y, z, (v0 + w0, v1), (v0 + w0 * 2, w1)
    x, y, z, (v0, v1), (w0, w1) = _farm_block(text[n - 64 :], state, factor, 9)
    return _fold(_fold(v0, w0, factor) + mix(y) * _K0 + z, _fold(v1, w1, factor) + x, factor)


@native
def _farm_each(texts: Any, hashes: Any) -> None:
    for i in range(len(texts)):
        hashes[i] = farm(texts[i])


@native
def _murmur_each(texts: Any, hashes: Any) -> None:
    for i in range(len(texts)):
        text = texts[i]
        rest, state = len(text) & 7, 0xDECAFCAFFE ^ len(text) * _MURMUR
        for start in range(0, len(text) - 7, 8):
            state = (state ^ mix(word(text, start) * _MURMUR) * _MURMUR) * _MURMUR & MASK
        if rest:
            state = (state ^ word(text, len(text) - rest, rest)) * _MURMUR
        hashes[i] = mix(mix(state) * _MURMUR)


def _sip_rounds(count: int, a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b, c + d
        b, d = _rotate(b, 51) ^ a, _rotate(d, 48) ^ c
        a, c = _rotate(a, 32) + d, c + b
        b, d = _rotate(b, 47) ^ c, _rotate(d, 43) ^ a
        c = _rotate(c, 32)
    return a & MASK, b & MASK, c & MASK, d & MASK


@native
def _sip_each(texts: Any, hashes: Any, key: Any) -> None:
    for i in range(len(texts)):
        text = texts[i]
        a, b = key[0] ^ 0x736F6D6570736575, key[1] ^ 0x646F72616E646F6D
        c, d = key[0] ^ 0x6C7967656E657261, key[1] ^ 0x7465646279746573
        for start in range(0, len(text) + 1, 8):
            rest = len(text) - start
            part = word(text, start) if rest >= 8 else word(text, start, rest) | len(text) << 56
            a, b, c, d = _sip_rounds(2, a, b, c, d ^ part)
            a ^= part
        a, b, c, d = _sip_rounds(4, a, b, c ^ 0xFF, d)
        hashes[i] = a ^ b ^ c ^ d


def _hashed(each: Any, strings: Any, *key: np.ndarray) -> np.ndarray:
    texts = strings.ravel() if isinstance(strings, np.ndarray) else np.fromiter(strings, object)
    hashes = np.empty(len(texts), np.uint64)
    each(texts, hashes, *key, steps=len(texts) + volume(texts) // 16)
    return hashes


def fingerprints(strings: Any) -> np.ndarray:
    """FarmHash's Fingerprint64, of each string in an array or a list."""
    return _hashed(_farm_each, strings)


def murmur_hashes(strings: Any) -> np.ndarray:
    """MurmurHash64A with TensorFlow's seed."""
    return _hashed(_murmur_each, strings)


def sip_hashes(strings: Any, key: Sequence[int]) -> np.ndarray:
    """SipHash-2-4."""
    if len(key) != 2:
        raise ValueError(f"the key must have 2 numbers, but has {len(key)}")
    return _hashed(_sip_each, strings, np.array([part & MASK for part in key], np.uint64))


def combine_fingerprints(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """TensorFlow's FingerprintCat64, of uint64 vectors."""
    result = (first ^ _MURMUR ^ mix(second * _MURMUR) * _MURMUR) * _MURMUR
    return mix(mix(result) * _MURMUR)
