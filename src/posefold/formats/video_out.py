"""Frames out, as H.264 in MP4, which every browser plays."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from posefold.geometry import Array

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Each frame keeps its own time, so a video with dropped frames still plays at the true speed."""

    def __init__(self, path: Path, width: int, height: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"")  # so that a path that cannot be written fails now, and by its name
        self._container = av.open(str(path.absolute()), "w", "mp4", options={"movflags": "+faststart"})
        options = {"preset": "veryfast", "crf": "21", "bf": "0"}
        self._stream = self._container.add_stream("h264", rate=30, options=options)
        self._stream.width, self._stream.height = width + width % 2, height + height % 2  # 4:2:0 needs even sides
        self._stream.pix_fmt = "yuv420p"
        codec = self._stream.codec_context
        codec.time_base = _TICK
        # Untagged, a player would guess the colours' matrix from the video's size.
        codec.colorspace, codec.color_primaries, codec.color_trc = (
            Colorspace.ITU709,
            ColorPrimaries.BT709,
            ColorTrc.BT709,
        )
        self._last_tick = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            self._container.mux(self._stream.encode())

    def write(self, image: Array, timestamp: float) -> None:
        even = np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
        frame = av.VideoFrame.from_ndarray(even, "rgb24").reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709)
        frame.pts = self._last_tick = max(round(timestamp / _TICK), self._last_tick + 1)
        frame.time_base = _TICK
        self._container.mux(self._stream.encode(frame))
