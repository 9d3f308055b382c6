import gzip
import zlib

import pytest

import tenfold
from tenfold.base import limits
from tests.ops.table import Case, table_test

BAD = "InvalidArgumentError"
RAW = [bytes(range(16)), bytes(range(48, 64))]

CASES = [
    *[Case("EncodeBase64", [b"", b"\xff\xfe", b"a\0\0\0"], pad=pad) for pad in (False, True)],
    Case("DecodeBase64", ["", "YQ", "YQ==", "YWI=", "-_8A"]),
    *[Case("DecodeBase64", text, raises=BAD) for text in ("YQ=", "a+b/", "YWJjZ")],
    Case(
        "DecodeCompressed",
        [zlib.compress(RAW[0]), zlib.compress(RAW[1])[:9], b""],
        compression_type="ZLIB",
    ),
    Case("DecodeCompressed", gzip.compress(b"a\0") * 2, compression_type="GZIP", id="two-members"),
    Case("DecodeCompressed", "abc", id="none"),
    Case("DecodeCompressed", "abc", compression_type="ZLIB", raises="DataLossError"),
]

test_matches_tensorflow = table_test(CASES)


def test_decompression_is_limited_over_all_strings(monkeypatch):
    monkeypatch.setattr(limits, "INFLATED", limits.INFLATED._replace(most=100))
    data = zlib.compress(bytes(50))
    assert len(tenfold.raw_ops.DecodeCompressed(bytes=[data] * 2, compression_type="ZLIB")) == 2
    with pytest.raises(tenfold.errors.ResourceExhaustedError, match="limit of 100 bytes"):
        tenfold.raw_ops.DecodeCompressed(bytes=[data] * 3, compression_type="ZLIB")
