"""Hash buckets and fingerprints."""

import numpy as np

from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _hashes
from tenfold.ops._operands import scalar
from tenfold.ops._strings import shown
from tenfold.ops._texts import unpacked


def _buckets(hashes: np.ndarray, like: np.ndarray, count: int) -> np.ndarray:
    if count < 1:
        raise ValueError(f"num_buckets must be at least 1, but is {count}")
    return (hashes % count).view(np.int64).reshape(like.shape)


@host_op("StringToHashBucketFast", "input: string -> output: int64", num_buckets=int)
def hash_bucket_fast(x: np.ndarray, *, num_buckets: int) -> np.ndarray:
    return _buckets(_hashes.fingerprints(x), x, num_buckets)


@host_op("StringToHashBucket", "string_tensor: string -> output: int64", num_buckets=int)
def hash_bucket(x: np.ndarray, *, num_buckets: int) -> np.ndarray:
    return _buckets(_hashes.murmur_hashes(x), x, num_buckets)


@host_op(
    "StringToHashBucketStrong", "input: string -> output: int64", num_buckets=int, key=list[int]
)
def hash_bucket_strong(x: np.ndarray, *, num_buckets: int, key: tuple[int, ...]) -> np.ndarray:
    return _buckets(_hashes.sip_hashes(x, key), x, num_buckets)


@host_op("Fingerprint", "data: T, method: string -> fingerprint: uint8")
def fingerprint(data: np.ndarray, method: np.ndarray) -> np.ndarray:
    if scalar(method, "method") != b"farmhash64":
        raise ValueError(f"the method is {shown(method.item())}, but must be 'farmhash64'")
    if not data.ndim:
        raise ValueError("data must have a batch axis, but is a scalar")
    if data.dtype == object:
        hashes = _hashes.fingerprints(data)
        data = hashes.reshape(data.shape)
        if data.size == len(data):
            return hashes.view(np.uint8).reshape(-1, 8)
    rows = unpacked(data.ravel().view(np.uint8), np.arange(len(data) + 1) * data[:1].nbytes)
    return _hashes.fingerprints(rows).view(np.uint8).reshape(-1, 8)


not_differentiable("StringToHashBucket StringToHashBucketFast StringToHashBucketStrong")
