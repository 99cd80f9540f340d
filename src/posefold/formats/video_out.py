"""Frames out, as H.264 in MP4, which every browser plays."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from posefold.formats.outputs import MADE_BY, is_drawn_video, writing
from posefold.geometry import Array

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Each frame keeps its own time, so a video with dropped frames still plays at the true speed."""

    def __init__(self, path: Path, width: int, height: int, *, overwrite: bool = False) -> None:
        self._output = ExitStack()
        unfinished = self._output.enter_context(writing(path, is_drawn_video, overwrite))
        self._container = av.open(str(unfinished.absolute()), "w", "mp4", options={"movflags": "+faststart"})
        self._container.metadata["comment"] = MADE_BY
        self._failure: Exception | None = None
        options = {"preset": "veryfast", "crf": "21", "bf": "0"}
        self._stream = self._container.add_stream("h264", rate=30, options=options)
        codec = self._stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2  # 4:2:0 needs even sides
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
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
        """The frames so far are kept whatever ended them, such as an unplugged camera, unless writing failed."""
        with self._output, self._container:
            if self._failure:
                raise self._failure
            self._container.mux(self._stream.encode())

    def write(self, image: Array, timestamp: float) -> None:
        even = np.pad(image, [(0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0)], "edge")
        frame = av.VideoFrame.from_ndarray(even, "rgb24").reformat(format="yuv420p", dst_colorspace=Colorspace.ITU709)
        frame.pts = self._last_tick = max(round(timestamp / _TICK), self._last_tick + 1)
        frame.time_base = _TICK
        try:
            self._container.mux(self._stream.encode(frame))
        except (OSError, av.FFmpegError) as error:
            self._failure = error
            raise
