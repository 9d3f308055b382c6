from tests.ops.table import Case, array, table_test, values

BAD = "InvalidArgumentError"
WORDS = [[b"a\0", b"", b" Bc\t"], ["ΑΣ İß".encode(), b"\xffz", b"\x0b\x1cx\x85"]]
NONE = values(dtype="string")


def ngrams(splits, widths, pad_width, preserve=False, **options):
    return Case(
        "StringNGrams",
        ["a", "b\0", "c", "d"][: splits[-1]] or NONE,
        array(splits, "int64"),
        separator="|",
        ngram_widths=widths,
        left_pad="<",
        right_pad=">",
        pad_width=pad_width,
        preserve_short_sequences=preserve,
        **options,
    )


CASES = [
    Case("StringJoin", [WORDS, b"\0", WORDS], separator="-"),
    Case("StringJoin", ["a", "b\0"], id="scalars"),
    Case("StringJoin", [["a"], ["b", "c"]], raises=BAD),
    Case("ReduceJoin", WORDS, -1, separator=",", keep_dims=True),
    Case("ReduceJoin", WORDS, [0, 1], id="order-of-axes"),
    Case("ReduceJoin", NONE, 0, id="empty"),
    Case("ReduceJoin", WORDS, 2, raises="OutOfRangeError"),
    Case("UnsortedSegmentJoin", [*WORDS, WORDS[0]], [2, 0, 2], 3, separator=":"),
    Case("UnsortedSegmentJoin", ["a"], [1], 1, raises=BAD),
    *[Case(op, WORDS) for op in ("StringLower", "StringUpper", "StringStrip", "StringLength")],
    *[Case(op, WORDS, encoding="utf-8", id="utf-8") for op in ("StringLower", "StringUpper")],
    Case("StringLower", "a", encoding="latin-1", raises=BAD),
    Case("StringLength", WORDS, unit="UTF8_CHAR", id="characters"),
    Case("Substr", ["abc\0", "de"], 1, 3),
    Case("Substr", [["abc"], ["def"]], [-3, 1, 3], [2, -1, 1], id="broadcast"),
    Case("Substr", "aéz€b", [1, -2, 5, 1], [2, 9, 1, -1], unit="UTF8_CHAR", id="characters"),
    Case("Substr", "abc", 4, 1, raises=BAD),
    ngrams([0, 3, 3, 4], [1, 2, 3], 0),
    ngrams([0, 3, 3, 4], [3, 2], -1, id="padded"),
    ngrams([0, 3, 3, 4], [5], 1, preserve=True, id="short"),
    ngrams([0, 0], [2], -1, id="empty"),
    ngrams([1, 4], [2], 0, raises=BAD),
]

test_matches_tensorflow = table_test(CASES)
