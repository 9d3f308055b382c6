from tests.ops.table import Case, table_test, values

BAD = "InvalidArgumentError"
TEXT = [["x"], ["y"]]

CASES = [
    Case("DecodeCSV", [["1, 2.5 ,a"], ["NA,,"]], [[7], [0.5], ["z"]], na_value="NA"),
    Case("DecodeCSV", ['"a""b","c,\n"', '"",', "\na,b\0", '"a",'], TEXT, id="quotes"),
    Case("DecodeCSV", '"a;b"', TEXT, field_delim=";", use_quote_delim=False, id="no-quotes"),
    Case("DecodeCSV", 'a,"b",c,d"', TEXT, select_cols=[0, 2], id="selected"),
    Case("DecodeCSV", values(dtype="string"), TEXT, id="empty"),
    *[Case("DecodeCSV", x, TEXT, raises=BAD) for x in ("a,b\r", 'a,"b', 'a,"b"c', "a", "a,b,", "")],
    Case("DecodeCSV", "1,", [[0], values()], id="required", raises=BAD),
    Case("DecodeCSV", "1.5", [[0]], id="not-an-integer", raises=BAD),
]

test_matches_tensorflow = table_test(CASES)
