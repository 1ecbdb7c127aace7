"""Reading recordings of words, and writing what a network hears."""

import re
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from apophany.data.atomic import atomic_path
from apophany.errors import ApophanyError
from apophany.hallucination.chunks import one_thread

__all__ = ["read_sounds", "save_sound"]

SUFFIXES = (".aif", ".aiff", ".flac", ".mp3", ".ogg", ".opus", ".wav")
MAX_PLAYED = 2000
_GAP_SECONDS, _AT_ONCE = 0.32, 50
# libsndfile reads what there is of a file that was cut short, and says so only in its log.
_SIZES = re.compile(r"^\s*(?:data|SSND|Riff size) : (\d+) \(should be (\d+)\)", re.MULTILINE)
# Programs that stream a file declare a size of about 2 GiB or more, and never mend it.
_STREAMED = 2**31 - 2**16


def is_sound(path: str | Path) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read_recording(path: str | Path) -> tuple[np.ndarray, int]:
    """A sound file's samples, from -1 to 1, and their rate."""
    import soundfile

    from apophany.hallucination.senses.hearing import MAX_SECONDS

    if not Path(path).is_file():
        folder = f"{path} is a folder. Name the sound files in it."
        raise ApophanyError(folder if Path(path).is_dir() else f"There is no file {path}.")
    try:
        with soundfile.SoundFile(path) as file:
            if (seconds := file.frames / file.samplerate) > MAX_SECONDS:
                raise ApophanyError(
                    f"{path} lasts {seconds:,.0f} s. One word may take {MAX_SECONDS} s at most."
                )
            samples, sizes = file.read(), _SIZES.findall(file.extra_info)
            lacking = any(int(found) + 1 < int(declared) < _STREAMED for declared, found in sizes)
            # An MP3 file's length may be an estimate.
            if lacking or len(samples) < 0.9 * file.frames:
                raise ApophanyError(f"{path} is cut short: part of its sound is missing.")
            return samples, file.samplerate
    except soundfile.LibsndfileError as error:
        cause = error.error_string if Path(path).stat().st_size else "It is empty."
        raise ApophanyError(f"Cannot read {path} as a sound. {cause}") from error


def read_sounds(paths: Sequence[str | Path]) -> np.ndarray:
    """Recordings of one word each as a network's inputs, n × 64 bands × 32 frames.

    Args:
        paths: WAV, FLAC, Ogg, AIFF or MP3 files, at any common rate and with any channels.
    """
    from apophany.hallucination.senses.hearing import spectrogram

    def read(path: str | Path) -> np.ndarray:
        samples, rate = read_recording(path)
        try:
            return spectrogram(samples, rate)
        except ApophanyError as error:
            raise ApophanyError(f"{path}: {error}") from None

    with one_thread():
        return np.stack([read(path) for path in paths])


def check_playable(count: int) -> None:
    if count > MAX_PLAYED:
        raise ApophanyError(f"A sound file may hold {MAX_PLAYED:,} percepts, not {count:,}.")


def save_sound(path: str | Path, percepts: ArrayLike, seed: int = 0) -> None:
    """Write percepts as a WAV file, one every 0.8 s. Where nothing was heard there is silence.

    Args:
        path: The file to write.
        percepts: Those of a network that hears, n × 64 × 32.
        seed: Seed of the sounds' phases.
    """
    import soundfile

    from apophany.hallucination.senses.hearing import RATE, waveforms

    stack = np.array(percepts, ndmin=3, copy=None)
    check_playable(len(stack))
    words = [waveforms(stack[i : i + _AT_ONCE], seed) for i in range(0, len(stack), _AT_ONCE)]
    sound = np.pad(np.concatenate(words), ((0, 0), (0, round(_GAP_SECONDS * RATE)))).ravel()
    content = BytesIO()
    soundfile.write(content, sound, RATE, "PCM_16", format="WAV")
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.getvalue())
