"""How much a file or a request may claim. Each limit is far above what real models need."""

from typing import NamedTuple

from tenfold.base import errors


class Limit(NamedTuple):
    most: int
    unit: str
    error: type[errors.OpError] = errors.InvalidArgumentError

    def check(self, amount: int, subject: str) -> None:
        """Called with what `subject` claims, before any of it is made."""
        if amount > self.most:
            raise self.error.of(f"{subject} is past the limit of {self.most:,} {self.unit}")


CONSTANT = Limit(8 << 30, "bytes in one constant")
REPEATED = Limit(1 << 40, "bytes in a filled or broadcast tensor", errors.ResourceExhaustedError)
CALL_DEPTH = Limit(100, "calls within one another")
NODES = Limit(2_000_000, "nodes in a function, with those of each call, branch and loop")
OPERANDS = Limit(1_000_000, "tensors in one list of a node's inputs or outputs")
SAVED_LIST = Limit(1_000_000, "places in a saved list")
SAVED_DEPTH = Limit(100, "saved lists and dicts within one another")
INDEX_KEYS = Limit(256 << 20, "bytes of names in a checkpoint", errors.DataLossError)
NUMBER_WIDTH = Limit(65_536, "characters of width or precision in `AsString`")
INFLATED = Limit(1 << 30, "bytes from one `DecodeCompressed`", errors.ResourceExhaustedError)
RECORD = Limit(1 << 31, "bytes in one record or line of a file", errors.DataLossError)
DECODED_VALUES = Limit(2**29, "values in a decoded image or sound")

# What `tenfold run` takes.
ROW = Limit(64 << 20, "characters in a line or row of CSV, JSON Lines or labels")
ROW_DEPTH = Limit(32, "lists within one another in a row's input")

# What a server takes.
REQUEST_BODY = Limit(64 << 20, "bytes in a request, as sent and once decompressed")
REQUEST_HEAD = Limit(64 << 10, "bytes in a request's line and headers")
REQUEST_DEPTH = Limit(32, "lists within one another in a request's tensor")
REQUEST_TENSORS = Limit(256 << 20, "bytes in the tensors that a request stands for")
QUEUE = Limit(1024, "requests that wait or run, on each port", errors.UnavailableError)
QUEUED_BYTES = Limit(1 << 30, "bytes of REST requests held at once", errors.UnavailableError)
