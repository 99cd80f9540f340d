"""An RTSP or MJPEG stream, always at its newest frame.

One thread only receives packets, which is cheap, so nothing piles up in the socket however slow the reader is. The
reader decodes what has come since it last asked, from the latest key frame on.
"""

import logging
import time
from collections.abc import Generator
from contextlib import suppress
from threading import Condition, Event, Thread
from typing import TYPE_CHECKING, NamedTuple

from posefold.errors import InputError
from posefold.formats.addresses import public_name
from posefold.geometry import Array

if TYPE_CHECKING:
    from av import VideoCodecContext
    from av.packet import Packet
    from av.video.stream import VideoStream

MAX_FRAME_PIXELS = 8192 * 8192
_SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPTIONS = {
    # Left out are the playlist formats, through which a server could name files or other addresses.
    "format_whitelist": "rtsp,mpjpeg,mjpeg,mpegts",
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tls,tcp",
    "rtsp_transport": "tcp",  # a lost UDP packet would smear the image up to the next key frame
    "allowed_media_types": "video",
    "http_proxy": "none",  # the environment's proxy would be sent the password
    "analyzeduration": "200000",  # microseconds
    "fpsprobesize": "0",
}
_SILENCE = 5.0  # seconds after which a connection counts as lost
_RETRY = 0.5  # seconds
_MOST_WAITING = 600  # packets
_TICKS = 10**6  # a second

_log = logging.getLogger(__name__)


class LiveFrame(NamedTuple):
    number: int  # counts the dropped frames too
    arrived: float  # by `time.monotonic`
    image: Array  # (height, width, 3) uint8 RGB


def network_frames(address: str, stop: Event) -> Generator[LiveFrame, None, None]:
    """Yield the newest frame whenever one is asked for. Once there has been a frame, a lost stream is waited for."""
    import av

    scheme, colon, rest = address.partition(":")
    if scheme.lower() not in _SCHEMES:
        raise InputError(f"{public_name(address)} is no kind of camera known; give an rtsp:// or an http:// address")
    receiver, latest = _Receiver(scheme.lower() + colon + rest), 0.0
    receiver.start()
    try:
        while not stop.is_set():
            newest, (waiting, received) = None, receiver.take()
            for decoder, packet in waiting:
                with suppress(av.FFmpegError):  # a damaged frame
                    newest = next(reversed(decoder.decode(packet)), newest)
            if newest:
                latest = max(latest, (newest.pts or 0) / _TICKS)  # B-frames are shown out of their order of arrival
                yield LiveFrame(received - 1, latest, newest.to_ndarray(format="rgb24"))
            elif not latest and received > _MOST_WAITING:
                raise InputError(f"camera {public_name(address)} sends no frame that can be decoded; check its codec")
    finally:
        receiver.abandoned.set()
        receiver.join(timeout=1)


class _Receiver(Thread):
    def __init__(self, address: str) -> None:
        super().__init__(name="packets", daemon=True)
        self.abandoned = Event()
        self._address = address
        self._news = Condition()
        self._waiting: list[tuple[VideoCodecContext, Packet[VideoStream]]] = []
        self._received = 0
        self._is_lost = False
        self._failure: InputError | None = None

    def take(self) -> tuple[list[tuple["VideoCodecContext", "Packet[VideoStream]"]], int]:
        """Wait a moment for packets. Give them with their decoders, and the number received so far."""
        with self._news:
            if not self._news.wait_for(lambda: self._waiting, timeout=0.2) and self._failure:
                raise self._failure
            waiting, self._waiting = self._waiting, []
            return waiting, self._received

    def run(self) -> None:
        import av

        name = public_name(self._address)
        while not self.abandoned.is_set():
            try:
                self._receive()
                cause = "it sends no video"
            except (av.FFmpegError, OSError, ValueError) as error:
                # The error's own text holds the address.
                cause = "no answer" if isinstance(error, av.ExitError) else getattr(error, "strerror", "no decoder")
            if not self._received:
                self._failure = InputError(
                    f"camera {name} gives no image ({cause}); check that it is an RTSP or MJPEG stream, and its "
                    "address, user and password, with marks such as / and # percent-encoded"
                )
                return
            if not self._is_lost and not self.abandoned.is_set():
                _log.warning("camera %s is lost (%s); trying again", name, cause)
            self._is_lost = True
            self.abandoned.wait(_RETRY)

    def _receive(self) -> None:
        import av

        with av.open(self._address, options=dict(_OPTIONS), timeout=_SILENCE) as container:
            for stream in container.streams.video[:1]:
                if stream.codec_context is None:
                    raise ValueError("an unknown codec")
                # A decoder of its own outlives the connection.
                decoder = av.VideoCodecContext.create(stream.codec_context.name, "r")
                assert isinstance(decoder, av.VideoCodecContext)
                decoder.extradata = stream.codec_context.extradata
                decoder.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
                is_whole = False
                for packet in container.demux(stream):
                    if self.abandoned.is_set():
                        return
                    if packet.size and (is_whole or packet.is_keyframe):
                        is_whole = self._keep(decoder, packet)

    def _keep(self, decoder: "VideoCodecContext", packet: "Packet[VideoStream]") -> bool:
        """Queue a packet. Tell whether the next can follow it, or must be a key frame."""
        if self._is_lost:
            _log.info("camera %s is back", public_name(self._address))
        self._is_lost = False
        packet.pts = packet.dts = round(time.monotonic() * _TICKS)  # the decoder hands it on to the frame
        with self._news:
            if packet.is_keyframe:
                self._waiting.clear()
            self._waiting.append((decoder, packet))
            self._received += 1
            self._news.notify()
            if len(self._waiting) > _MOST_WAITING:
                self._waiting.clear()
            return bool(self._waiting)
