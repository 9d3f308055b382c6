from tests.ops.table import Case, table_test, values

BAD = "InvalidArgumentError"
NONE = values(dtype="string")

CASES = [
    Case("StringSplit", ["a,b;;c\0", "", ","], ",;"),
    Case("StringSplit", ["a,b;", "", ","], ",;", skip_empty=False, id="keep-empty"),
    Case("StringSplit", ["é\0"], "", id="bytes"),
    Case("StringSplit", NONE, " ", id="empty"),
    Case("StringSplit", "a", " ", raises=BAD),
    Case("StringSplitV2", ["a<>b<><>c", "", "<>"], "<>"),
    Case("StringSplitV2", [" a \n b c ", "", " ", "a "], "", maxsplit=1, id="whitespace"),
    Case("StringSplitV2", [" a b "], "", maxsplit=0, id="no-splits"),
]

test_matches_tensorflow = table_test(CASES)
