"""Holds a network stream, in a process of its own that is killed if FFmpeg hangs.

The address comes in the environment, which other users cannot read. FFmpeg's own errors repeat it,
so none of them is passed on.
"""

import os
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from domact_edge.audio.format import MAX_CHANNELS
from domact_edge.audio.protocol import BLOCK_S, Backlog, LoginRefused, run_child
from domact_edge.audio.stream_address import StreamAddress, parse_stream
from domact_edge.core.errors import DomactError

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

VARIABLE = "DOMACT_STREAM"
ANSWER_LIMIT_S, STALL_LIMIT_S = 6.0, 8.0
LONGEST_SKIP_S = 1.0  # between the times that two frames claim; cameras' clocks are rough
SAMPLE_BYTES = 4
OPTIONS = {
    # No playlists, which name further hosts.
    "format_whitelist": "rtsp,sdp,rtp,mpegts,flv,live_flv,mov,matroska,asf,ogg,aac,mp3,wav,flac",
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls",
    "rtsp_transport": "tcp",  # UDP loses packets, and needs open ports
    "analyzeduration": "500000",  # microseconds
    "ignore_length": "1",  # a live WAV's header has a made-up one
}


def open_stream(address: StreamAddress, authority: str) -> "InputContainer":
    try:
        import av
    except ImportError as error:
        raise DomactError("streams need FFmpeg; run `pip install av`") from error
    # Probing would decode some of the video, unless only these may be opened.
    codecs = (av.Codec(name) for name in av.codecs_available if _decodes_audio(name))
    options = OPTIONS | {"codec_whitelist": ",".join({codec.name for codec in codecs})}
    if address.scheme.endswith("s"):
        _check_certificate(address, authority)
        trusted = authority or ssl.get_default_verify_paths().cafile
        options |= {"tls_verify": "1", "verifyhost": address.host}
        options |= {"ca_file": trusted} if trusted else {}
    limits = ANSWER_LIMIT_S, STALL_LIMIT_S
    # Asking for audio alone spares the network, but a server may refuse, as one with none does.
    for media in ({"allowed_media_types": "audio"}, {}) if "rtsp" in address.scheme else ({},):
        try:
            container = av.open(address.url, container_options=options | media, timeout=limits)
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise LoginRefused(
                f"{address} refused the login; check the user name and password"
            ) from None
        except (av.HTTPNotFoundError, av.HTTPBadRequestError):
            raise DomactError(
                f"{address} has no stream at that path; see the camera's manual"
            ) from None
        except (av.ExitError, TimeoutError):
            raise _unreachable(address, None) from None
        except av.FFmpegError:
            _connect(address).close()  # FFmpeg's errors do not tell whether it got that far
            continue
        if not container.streams.audio:
            cure = "turn on the camera's microphone, or try its other stream"
            raise DomactError(f"{address} has no audio; {cure}")
        return container
    cure = "give the stream itself, and not a page or a playlist"
    raise DomactError(f"{address} sends nothing that domact reads; {cure}")


def capture(address: StreamAddress, authority: str) -> None:
    backlog, blocks = Backlog(), _blocks(open_stream(address, authority), address)
    first = next(blocks)

    def keep_reading() -> None:
        try:
            for block, skipped_s in chain([first], blocks):
                size = block.samples * block.layout.nb_channels * SAMPLE_BYTES
                if skipped_s:  # the gap may lie within this block
                    backlog.lost_frames += block.samples + round(skipped_s * block.sample_rate)
                else:
                    backlog.add(bytes(memoryview(block.planes[0])[:size]), block.samples)
        except DomactError as error:
            backlog.fail(error)

    threading.Thread(target=keep_reading, daemon=True).start()
    backlog.send_all(str(address), "", first[0].sample_rate, first[0].layout.nb_channels)


def _blocks(
    container: "InputContainer", address: StreamAddress
) -> Iterator[tuple["AudioFrame", float]]:
    """Yield blocks of floats, each with the seconds that the stream skipped within or before it.

    They are paced by the stream alone, so a camera's clock may drift as it likes.
    """
    import av

    as_floats, due_s, skipped_s = None, float("inf"), 0.0
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.InvalidDataError:  # one bad packet shows as a skip, if it matters
                continue
            for frame in frames:
                assert isinstance(frame, av.AudioFrame)
                if as_floats is None:
                    if frame.layout.nb_channels > MAX_CHANNELS:
                        raise DomactError(f"{address} has over {MAX_CHANNELS} channels; send fewer")
                    size = int(BLOCK_S * frame.sample_rate)
                    as_floats = av.AudioResampler("flt", frame.layout, frame.sample_rate, size)
                if frame.time is not None:
                    skipped_s += late_s if (late_s := frame.time - due_s) > LONGEST_SKIP_S else 0
                    due_s = frame.time + frame.samples / frame.sample_rate
                frame.pts = None  # the resampler would insist on unbroken times
                for block in as_floats.resample(frame):
                    yield block, skipped_s
                    skipped_s = 0
    except (av.FFmpegError, ValueError):  # also a change of format, which a new start mends
        pass
    raise DomactError(f"the stream from {address} has stopped; check the camera and the network")


def _decodes_audio(name: str) -> bool:
    import av

    try:
        return av.Codec(name).type == "audio"
    except ValueError:  # it only encodes
        return False


def _check_certificate(address: StreamAddress, authority: str) -> None:
    """Verify the server before FFmpeg does, since FFmpeg does not say why it fails."""
    try:
        context = ssl.create_default_context(cafile=authority or None)
    except OSError as error:
        raise DomactError(
            f"cannot load {authority}; give --stream-ca a certificate in PEM form"
        ) from error
    try:
        with _connect(address) as connection:
            context.wrap_socket(connection, server_hostname=address.host).close()
    except ssl.SSLCertVerificationError as error:
        raise DomactError(
            f"cannot trust {address}: {error.verify_message}; use the name on its certificate, and "
            "give a private authority with --stream-ca"
        ) from error
    except OSError as error:
        raise _unreachable(address, error.strerror) from error


def _connect(address: StreamAddress) -> socket.socket:
    try:
        return socket.create_connection((address.host, address.port), ANSWER_LIMIT_S)
    except OSError as error:
        raise _unreachable(address, error.strerror) from error


def _unreachable(address: StreamAddress, cause: str | None) -> DomactError:
    return DomactError(
        f"cannot reach {address}: {cause or 'no answer'}; check the address and the camera"
    )


if __name__ == "__main__":
    run_child(lambda: capture(parse_stream(os.environ[VARIABLE]), sys.argv[1]))
