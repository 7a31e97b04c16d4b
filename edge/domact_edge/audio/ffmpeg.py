"""Decodes what libsndfile cannot, such as phones' voice memos, with FFmpeg through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from domact_edge.core.errors import DomactError
from domact_edge.core.ndarrays import Floats

# Only these containers: others, such as playlists, can make FFmpeg open further files or hosts.
CONTAINERS = "mov,aac,amr,caf,matroska,asf,ogg,wav"
SUFFIXES = {".m4a", ".m4b", ".mp4", ".mov", ".qta", ".aac", ".3gp", ".3gpp", ".3ga", ".amr"}
SUFFIXES |= {".caf", ".webm", ".mka", ".mkv", ".wma"}


@contextmanager
def decode(path: Path) -> Iterator[tuple[int, int, Iterator[Floats]]]:
    """Yield the rate and the channels of a file's first audio stream, and its blocks."""
    try:
        import av  # 30 MB, which no other path needs
    except ImportError as error:
        raise DomactError(f"{path} needs FFmpeg; run `pip install av`, or give WAV") from error
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container,
        ):
            if (
                not container.streams.audio
                or (first := next(frames := container.decode(audio=0), None)) is None
            ):
                raise DomactError(f"{path} has no sound in it; give a recording")
            rate_hz, channels = first.sample_rate, first.layout.nb_channels
            as_floats = av.AudioResampler("flt", first.layout, rate_hz, frame_size=rate_hz)
            converted = (
                each
                for frame in chain([first], frames, [None])
                for each in as_floats.resample(frame)
            )
            yield (
                rate_hz,
                channels,
                (
                    np.asarray(each.to_ndarray(), np.float32).reshape(-1, channels)
                    for each in converted
                ),
            )
    except (av.FFmpegError, ValueError) as error:
        raise DomactError(f"{path} is damaged or not audio; export it again") from error
