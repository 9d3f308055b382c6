"""`tenfold run`: readers make blocks of rows, `job` calls the model on them, writers keep them."""

import sys

FORMATS = ("arrays", "csv", "jsonl", "tfrecord", "images", "wav")
PIXELS = {
    "raw": "0 to 255",
    "unit": "0 to 1",
    "signed": "-1 to 1",
    "torch": "ImageNet's mean and deviation",
    "caffe": "BGR less ImageNet's mean",
}
PIXEL_CHOICES = ", ".join(f"{name} ({meaning})" for name, meaning in PIXELS.items())


class BadData(ValueError):
    """Its message names the file at fault, which is not the model."""


def note(text: str) -> None:
    print(f"tenfold: {text}", file=sys.stderr)
