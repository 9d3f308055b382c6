"""`tf.strings`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._wrappers import elementwise, mapped, overloadable, plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, as_rows, partitions
from tenfold.frontend.composite import ragged_algorithms as ragged
from tenfold.frontend.dimensions import size_of, sizes_of

as_string = mapped(
    "AsString",
    "as_string(input, precision=-1, scientific=False, shortest=False, width=-1, fill='')",
    "Each number as text.",
)
length = mapped("StringLength", "length(input, unit='BYTE')", "The length of each string.")
lower = mapped("StringLower", "lower(input, encoding='')", "Each string in lower case.")
upper = mapped("StringUpper", "upper(input, encoding='')", "Each string in upper case.")
strip = mapped("StringStrip", "strip(input)", "Each string without white space at its ends.")
substr = mapped("Substr", "substr(input, pos, len, unit='BYTE')", "`len` units from `pos` on.")
to_number = mapped(
    "StringToNumber", "to_number(input, out_type=float32)", "Each string as a number."
)
to_hash_bucket = mapped(
    "StringToHashBucket",
    "to_hash_bucket(input, num_buckets)",
    "Each string's hash, modulo `num_buckets`.",
    "num_buckets",
)
to_hash_bucket_fast = mapped(
    "StringToHashBucketFast",
    "to_hash_bucket_fast(input, num_buckets)",
    "Each string's FarmHash, modulo `num_buckets`.",
    "num_buckets",
)
to_hash_bucket_strong = mapped(
    "StringToHashBucketStrong",
    "to_hash_bucket_strong(input, num_buckets, key)",
    "Each string's SipHash under `key`, modulo `num_buckets`.",
    "num_buckets key",
)
unicode_script = mapped(
    "UnicodeScript", "unicode_script(input)", "Each code point's script number."
)
unicode_transcode = mapped(
    "UnicodeTranscode",
    "unicode_transcode(input, input_encoding, output_encoding, errors='replace', "
    "replacement_char=65533, replace_control_characters=False)",
    "Each string in another encoding.",
    "input_encoding output_encoding",
)
unsorted_segment_join = plain(
    "UnsortedSegmentJoin",
    "unsorted_segment_join(inputs, segment_ids, num_segments, separator='')",
    "Joins the strings of each segment.",
)


@elementwise
def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Any:
    """Replaces the matches of an RE2 pattern."""
    if isinstance(pattern, str | bytes) and isinstance(rewrite, str | bytes):
        return ops.StaticRegexReplace(
            input, pattern=pattern, rewrite=rewrite, replace_global=replace_global, name=name
        )
    return ops.RegexReplace(input, pattern, rewrite, replace_global=replace_global, name=name)


@elementwise
def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    """Whether an RE2 pattern matches the whole of each string."""
    if isinstance(pattern, str | bytes):
        return ops.StaticRegexFullMatch(input, pattern=pattern, name=name)
    return ops.RegexFullMatch(input, pattern, name=name)


@overloadable
def join(inputs: Any, separator: Any = "", name: str | None = None) -> Any:
    """Joins the strings at each place of several tensors."""
    return ops.StringJoin(list(inputs), separator=separator, name=name)


@overloadable
def reduce_join(
    inputs: Any,
    axis: Any = None,
    keepdims: bool = False,
    separator: Any = "",
    name: str | None = None,
) -> Any:
    """Joins strings along `axis`, by default along all."""
    x = to_tensor(inputs, dtypes.string)
    axis = tf.range(tf.rank(x) - 1, -1, -1) if axis is None else axis
    return ops.ReduceJoin(x, axis, keep_dims=keepdims, separator=separator, name=name)


def format(
    template: Any, inputs: Any, placeholder: str = "{}", summarize: Any = 3, name: str | None = None
) -> Any:
    """The template, with a summary of a tensor in place of each placeholder."""
    inputs = [inputs] if tf.is_tensor(inputs) else list(inputs)
    if (count := template.count(placeholder)) != len(inputs):
        raise ValueError(f"the template has {count} placeholders for {len(inputs)} tensors")
    return ops.StringFormat(
        inputs, template=template, placeholder=placeholder, summarize=summarize, name=name
    )


def _each_to_row(expand: Callable[[Any], RaggedTensor], input: Any) -> Any:
    """Lifts a function that makes a row of each string in a vector to any rank."""
    x = input if isinstance(input, RaggedTensor) else to_tensor(input, dtypes.string)
    if x.shape.rank is None:
        raise ValueError("the rank of the strings must be known")
    if x.shape.rank < 2:
        return expand(x) if x.shape.rank else expand(x[None]).values
    rows = ragged.as_ragged(x, ragged.splits_dtype(x))
    return rows.with_values(_each_to_row(expand, rows.values))


def _split_rows(strings: Any, parts: Any) -> RaggedTensor:
    splits = partitions.splits_from_rowids(parts[0][:, 0], size_of(strings, 0, dtypes.int64))
    return RaggedTensor(parts[1], splits)


def split(input: Any, sep: Any = None, maxsplit: Any = -1, name: str | None = None) -> Any:
    """Splits each string at `sep`, by default at runs of white space."""
    sep = "" if sep is None else sep
    return _each_to_row(
        lambda x: _split_rows(x, ops.StringSplitV2(x, sep, maxsplit=maxsplit)), input
    )


def bytes_split(input: Any, name: str | None = None) -> Any:
    """Splits each string into its bytes."""
    return _each_to_row(lambda x: _split_rows(x, ops.StringSplit(x, "", skip_empty=False)), input)


def _decoded(
    part: int, input: Any, encoding: str, errors: str, replacement: int, controls: bool
) -> Any:
    """The code points (part 1) or their offsets (part 2)."""

    def expand(x: Any) -> RaggedTensor:
        op = ops.UnicodeDecode if part == 1 else ops.UnicodeDecodeWithOffsets
        parts = op(
            x,
            input_encoding=encoding,
            errors=errors,
            replacement_char=replacement,
            replace_control_characters=controls,
        )
        return RaggedTensor(parts[part], parts[0])

    return _each_to_row(expand, input)


def unicode_decode(
    input: Any,
    input_encoding: Any,
    errors: str = "replace",
    replacement_char: Any = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string."""
    return _decoded(1, input, input_encoding, errors, replacement_char, replace_control_characters)


def unicode_decode_with_offsets(
    input: Any,
    input_encoding: Any,
    errors: str = "replace",
    replacement_char: Any = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """The code points of each string, and the byte at which each starts."""
    options = input_encoding, errors, replacement_char, replace_control_characters
    return _decoded(1, input, *options), _decoded(2, input, *options)


def unicode_encode(
    input: Any,
    output_encoding: Any,
    errors: str = "replace",
    replacement_char: Any = 0xFFFD,
    name: str | None = None,
) -> Any:
    """A string for each row of code points."""
    x = as_rows(input)
    if not x.shape.rank:
        raise ValueError("the code points must have a known rank of at least 1")
    options = output_encoding, errors, replacement_char
    if x.shape.rank == 1:
        return unicode_encode(x[None], *options)[0]
    rows = ragged.as_ragged(x, ragged.splits_dtype(x))
    if x.shape.rank == 2:
        return ops.UnicodeEncode(
            rows.values,
            rows.row_splits,
            output_encoding=output_encoding,
            errors=errors,
            replacement_char=replacement_char,
            name=name,
        )
    strings = unicode_encode(rows.values, *options)
    return (
        rows.with_values(strings)
        if isinstance(x, RaggedTensor)
        else tf.reshape(strings, sizes_of(x)[:-1])
    )


def unicode_split(
    input: Any,
    input_encoding: Any,
    errors: str = "replace",
    replacement_char: Any = 0xFFFD,
    name: str | None = None,
) -> Any:
    """Splits each string into its characters."""
    options = input_encoding, errors, replacement_char
    return unicode_encode(unicode_decode(input, *options)[..., None], *options)


def unicode_split_with_offsets(
    input: Any,
    input_encoding: Any,
    errors: str = "replace",
    replacement_char: Any = 0xFFFD,
    name: str | None = None,
) -> Any:
    """The characters of each string, and the byte at which each starts."""
    options = input_encoding, errors, replacement_char
    return unicode_split(input, *options), _decoded(2, input, *options, False)


def ngrams(
    data: Any,
    ngram_width: Any,
    separator: Any = " ",
    pad_values: Any = None,
    padding_width: Any = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Joins each run of `ngram_width` neighbours along the last axis."""
    widths = np.ravel(ngram_width).tolist()
    if min(widths) < 1 or (padding_width is not None and (pad_values is None or padding_width < 1)):
        raise ValueError("the widths must be positive, and padding_width needs pad_values")
    left, right = pad_values if isinstance(pad_values, list | tuple) else [pad_values or ""] * 2

    def of_rows(x: Any) -> Any:
        rows = ragged.as_ragged(x, ragged.splits_dtype(x))
        if x.shape.rank > 2:
            return rows.with_values(of_rows(rows.values))
        return RaggedTensor(
            *ops.StringNGrams(
                rows.values,
                rows.row_splits,
                separator=separator,
                ngram_widths=widths,
                left_pad=left,
                right_pad=right,
                pad_width=0 if pad_values is None else padding_width or -1,
                preserve_short_sequences=preserve_short_sequences,
            )
        )

    x = data if isinstance(data, RaggedTensor) else to_tensor(data, dtypes.string)
    if not x.shape.rank:
        raise ValueError("the data must have a known rank of at least 1")
    if x.shape.rank == 1:
        return of_rows(x[None]).values
    return of_rows(x) if isinstance(x, RaggedTensor) else of_rows(x).to_tensor()
