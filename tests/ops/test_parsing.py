from tests.ops.table import Case, normal, table_test, values

BAD = "InvalidArgumentError"
RAW = [bytes(range(16)), bytes(range(48, 64))]


def round_trip(tf, x, out_type=None):
    serialized = tf.raw_ops.SerializeTensor(tensor=x)
    return serialized, tf.raw_ops.ParseTensor(serialized=serialized, out_type=out_type or x.dtype)


CASES = [
    *[Case("DecodeRaw", RAW, out_type=name, id=name) for name in ("uint8", "int32", "bfloat16")],
    *[
        Case("DecodeRaw", RAW, out_type=x, little_endian=False, id=x)
        for x in ("int16", "complex64")
    ],
    Case("DecodeRaw", ["", ""], out_type="int16", id="empty"),
    Case("DecodeRaw", b"\0\1", out_type="bool", id="bool"),
    Case("DecodeRaw", ["ab", "abcd"], out_type="int16", raises=BAD),
    Case("DecodePaddedRaw", ["abc", "", "abcdef"], 4, out_type="int16", little_endian=False),
    Case("DecodePaddedRaw", ["abc"], 3, out_type="int16", raises=BAD),
    Case(round_trip, normal(2, 3), dtypes=["float32", "bool", "float16"]),
    Case(round_trip, normal(), id="scalar"),
    Case(round_trip, values(b"a", b"", dtype="string"), id="strings"),
    Case(round_trip, normal(2), out_type="int32", raises=BAD),
    Case("ParseTensor", b"\xff", out_type="int32", raises=BAD),
]

test_matches_tensorflow = table_test(CASES)
