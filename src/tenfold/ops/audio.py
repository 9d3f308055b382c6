"""WAV files, spectrograms and mel-frequency cepstral coefficients."""

import struct
from functools import lru_cache

import numpy as np

from tenfold.base import limits
from tenfold.compiler.sharing import in_parts
from tenfold.core.registry import host_op
from tenfold.ops._operands import scalar

_CHUNK = struct.Struct("<4sI")
_FORMAT = struct.Struct("<HHIIHH")  # encoding, channels, rate, bytes a second and a frame, bits
_PCM = 1
_FULL_SCALE = 32768


def _format_and_data(wav: bytes) -> tuple[memoryview, memoryview]:
    if wav[:4] != b"RIFF" or wav[8:12] != b"WAVE":
        raise ValueError(f"a WAV file starts with RIFF and WAVE, but this starts with {wav[:12]!r}")
    chunks: dict[bytes, memoryview] = {}
    at = 12
    while not (b"fmt " in chunks and b"data" in chunks):
        if at + _CHUNK.size > len(wav):
            missing = "data" if b"fmt " in chunks else "fmt"
            raise ValueError(f"the WAV file is damaged: it ends without a {missing} chunk")
        name, size = _CHUNK.unpack_from(wav, at)
        at += _CHUNK.size
        if at + size > len(wav):
            raise ValueError(
                f"the WAV file is damaged or cut short: its chunk {name!r} claims {size} bytes, "
                f"but only {len(wav) - at} follow"
            )
        chunks[name] = memoryview(wav)[at : at + size]
        at += size
        if size % 2 and wav[at : at + 1] == b"\0":  # not every writer pads odd chunks
            at += 1
    return chunks[b"fmt "], chunks[b"data"]


def _channels_and_rate(header: memoryview) -> tuple[int, int]:
    if len(header) < _FORMAT.size:
        raise ValueError(f"the WAV file is damaged: its fmt chunk has only {len(header)} bytes")
    encoding, channels, rate, second, frame, bits = _FORMAT.unpack_from(header)
    if (encoding, bits) != (_PCM, 16):
        raise ValueError(
            f"only 16-bit PCM (format 1) is read, but the WAV file is {bits}-bit format {encoding}"
        )
    if not channels or frame != 2 * channels or second != frame * rate:
        raise ValueError(
            f"the WAV file is damaged: {channels} channels at {rate} Hz do not make "
            f"{frame} bytes a frame and {second} a second"
        )
    return channels, rate


@host_op(
    "DecodeWav",
    "contents: string -> audio: float32, sample_rate: int32",
    shaped="- -> ?? -",
    desired_channels=-1,
    desired_samples=-1,
)
def decode_wav(
    contents: np.ndarray, *, desired_channels: int, desired_samples: int
) -> tuple[np.ndarray, int]:
    if min(desired_channels, desired_samples) < -1:
        raise ValueError(
            f"desired_channels and desired_samples must be -1 or more, not {desired_channels} "
            f"and {desired_samples}"
        )
    header, data = _format_and_data(scalar(contents, "contents"))
    channels, rate = _channels_and_rate(header)
    frames = len(data) // (2 * channels)
    samples = np.frombuffer(data, "<i2", frames * channels).reshape(frames, channels)
    length = frames if desired_samples == -1 else desired_samples
    added = max(length, frames, 1) * max(channels, desired_channels) - samples.size
    limits.DECODED_VALUES.check(added, "the padding of the sound")
    if desired_channels not in (-1, channels):
        samples = samples.take(np.arange(desired_channels), 1, mode="clip")  # repeats the last
    audio = np.zeros((length, samples.shape[1]), np.float32)
    np.multiply(samples[:length], np.float32(1 / _FULL_SCALE), out=audio[:frames])
    return audio, rate


@host_op("EncodeWav", "audio: float32, sample_rate: int32 -> contents: string", shaped="-> -")
def encode_wav(audio: np.ndarray, sample_rate: np.ndarray) -> bytes:
    rate = int(scalar(sample_rate, "sample_rate"))
    if audio.ndim != 2 or not 0 < audio.shape[1] < 2**15:
        raise ValueError(f"audio must be [samples, 1 to 32767 channels], not {list(audio.shape)}")
    frame = 2 * audio.shape[1]
    if not 0 < rate * frame < 2**32 or 2 * audio.size >= 2**32 - 44:
        raise ValueError(f"a WAV file cannot hold audio {list(audio.shape)} at {rate} Hz")
    scaled = audio.astype(float) * _FULL_SCALE
    rounded = (scaled + np.copysign(0.5, scaled)).clip(-_FULL_SCALE, _FULL_SCALE - 1)
    header = _FORMAT.pack(_PCM, audio.shape[1], rate, rate * frame, frame, 16)
    body = _chunk(b"fmt ", header) + _chunk(b"data", rounded.astype("<i2").tobytes())
    return _chunk(b"RIFF", b"WAVE" + body)


def _chunk(name: bytes, body: bytes) -> bytes:
    return _CHUNK.pack(name, len(body)) + body


@lru_cache(16)
def _hann(size: int) -> np.ndarray:
    return 0.5 - 0.5 * np.cos(2 * np.pi / size * np.arange(size))


@host_op(
    "AudioSpectrogram",
    "input: float32 -> spectrogram: float32",
    shaped="?c -> c??",
    window_size=int,
    stride=int,
    magnitude_squared=False,
)
def audio_spectrogram(
    audio: np.ndarray, *, window_size: int, stride: int, magnitude_squared: bool
) -> np.ndarray:
    if audio.ndim != 2:
        raise ValueError(f"the input must be [samples, channels], not {list(audio.shape)}")
    if window_size < 2 or stride < 1:
        raise ValueError(
            f"window_size must be at least 2 and stride at least 1, not {window_size} and {stride}"
        )
    samples, channels = audio.shape
    length = 1 << (window_size - 1).bit_length()
    shape = channels, max((samples - window_size) // stride + 1, 0), window_size
    if 0 in shape:
        return np.zeros((*shape[:2], length // 2 + 1))
    # Double precision, as in TensorFlow: quiet bands matter once their logarithm is taken.
    signal = np.ascontiguousarray(audio.T, float)
    frames = np.ndarray(shape, float, signal, strides=(8 * samples, 8 * stride, 8))

    def fill(part: np.ndarray, power: np.ndarray) -> None:
        windowed = np.zeros((*part.shape[:2], length))
        np.multiply(part, _hann(window_size), out=windowed[..., :window_size])
        spectrum = np.fft.rfft(windowed).view(float)
        spectrum *= spectrum
        np.add(spectrum[..., ::2], spectrum[..., 1::2], out=power)

    result = np.empty((*shape[:2], length // 2 + 1), np.float32)
    in_parts(fill, frames.swapaxes(0, 1), result.swapaxes(0, 1), weight=2)
    return result if magnitude_squared else np.sqrt(result, out=result)


def _mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


@lru_cache(16)
def _mel_filters(bins: int, rate: int, lower: float, upper: float, bands: int) -> np.ndarray | None:
    """Triangles evenly spaced in mels, as [bins up to `upper`, bands], if there are that many."""
    step = rate / 2 / (bins - 1)
    first, last = int(1.5 + lower / step), int(upper / step)
    if last >= bins:
        return None
    spacing = (_mel(upper) - _mel(lower)) / (bands + 1)
    places = (_mel(step * np.arange(last + 1)) - _mel(lower)) / spacing
    filters = np.maximum(1 - abs(places[:, None] - np.arange(1, bands + 1)), 0)
    filters[:first] = 0
    return filters


@lru_cache(16)
def _cosines(bands: int, count: int) -> np.ndarray:
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count))
    return np.sqrt(2 / bands) * np.cos(angles)


@host_op(
    "Mfcc",
    "spectrogram: float32, sample_rate: int32 -> output: float32",
    shaped="ct? -> ct?",
    upper_frequency_limit=4000.0,
    lower_frequency_limit=20.0,
    filterbank_channel_count=40,
    dct_coefficient_count=13,
    uses_blas=True,
)
def mfcc(
    spectrogram: np.ndarray,
    sample_rate: np.ndarray,
    *,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> np.ndarray:
    lower, upper = lower_frequency_limit, upper_frequency_limit
    bands, count = filterbank_channel_count, dct_coefficient_count
    rate = int(scalar(sample_rate, "sample_rate"))
    if spectrogram.ndim != 3 or spectrogram.shape[2] < 2:
        raise ValueError(
            f"the spectrogram must be [channels, frames, 2 or more], not {list(spectrogram.shape)}"
        )
    if rate < 1 or not 0 <= lower < upper:
        raise ValueError(f"cannot take the band from {lower} to {upper} Hz at a rate of {rate} Hz")
    if not 0 < count <= bands:
        raise ValueError(f"dct_coefficient_count must be from 1 to {bands}, not {count}")
    filters = _mel_filters(spectrogram.shape[2], rate, lower, upper, bands)
    if filters is None:  # TensorFlow accepts a limit above half the sample rate, and gives zeros
        return np.zeros((*spectrogram.shape[:2], count))
    energies = np.sqrt(spectrogram[..., : len(filters)], dtype=float) @ filters
    return np.log(np.maximum(energies, 1e-12)) @ _cosines(bands, count)
