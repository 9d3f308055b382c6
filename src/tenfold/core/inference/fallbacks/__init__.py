"""Rules for where the lowering cannot say: host ops, and unknown operands that decide a shape."""

from tenfold.core.inference.fallbacks import data, general, movement, numeric

__all__ = ["data", "general", "movement", "numeric"]
