"""Encode frames as an MP4 file."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from cosmopolis.atomic_write import validate_output_paths, write_atomically
from cosmopolis.errors import UserError
from cosmopolis.progress import track_progress

Pixels = NDArray[np.uint8]

MAX_SECONDS = 7200
MAX_PIXELS = 4096
DEFAULT_FIELD_OF_VIEW = 90.0
"""Horizontal, in degrees."""
# The stream is tagged as BT.709, because players infer the colour space of an untagged video from its size.
_ENCODING = (
    "-preset veryfast -crf 20 -vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 "
    "-color_trc iec61966-2-1 -movflags +faststart"
)


def validate_video_options(path: Path, frame_rate: float, overwrite: bool) -> None:
    """Raise `UserError` for an invalid `path` or `frame_rate`, before any frame is rendered."""
    if path.suffix.lower() != ".mp4":
        raise UserError(f"The video's file name must end in .mp4, got '{path.name}'.")
    if not 1 <= frame_rate <= 240:
        raise UserError(f"`frame_rate` must be between 1 and 240 Hz, got {frame_rate:g}.")
    validate_output_paths([path], overwrite)


def write_video(path: Path, draw_frame: Callable[[float], Pixels], duration: float, frame_rate: float) -> None:
    """Encode the RGB or RGBA frames from 0 to `duration` seconds as H.264. `path` is replaced atomically."""
    if duration > MAX_SECONDS:
        raise UserError(f"The video would last {duration / 3600:.1f} hours; the limit is {MAX_SECONDS // 3600} hours.")
    height, width, channels = draw_frame(0.0).shape
    times = np.minimum(np.arange(np.ceil(duration * frame_rate) + 1) / frame_rate, duration).tolist()
    with write_atomically(path) as temporary_path:
        temporary_path.touch()
        encoder = imageio_ffmpeg.write_frames(
            temporary_path.resolve(),
            (width, height),
            pix_fmt_in="rgb24" if channels == 3 else "rgba",
            fps=frame_rate,
            quality=None,
            codec="libx264",
            macro_block_size=2,
            ffmpeg_log_level="error",
            output_params=_ENCODING.split(),
        )
        with closing(encoder):
            encoder.send(None)
            for time in track_progress(times, f"Writing {path.name}"):
                encoder.send(draw_frame(time))
        # imageio-ffmpeg does not report a failure after the last frame, such as a full disk.
        try:
            frame_count = imageio_ffmpeg.count_frames_and_secs(temporary_path.resolve())[0]
        except RuntimeError:
            frame_count = 0
        if frame_count != len(times):
            raise UserError(f"{path} has {frame_count} of {len(times)} frames. Check that the disk is not full.")
