"""Telling a truncated video file, which OpenCV reads to its end without complaint.

The stated number of frames cannot tell: it includes frames that an editor trimmed away, or is
estimated from a duration that includes the sound. The stated lengths in bytes are exact.
"""

import os
from typing import BinaryIO

MATROSKA = b"\x1a\x45\xdf\xa3"
MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"skip", b"sidx", b"uuid")


def is_truncated(file: BinaryIO) -> bool:
    """Whether a top-level part of an MP4, MOV, AVI, MKV or WebM file passes the file's end."""
    size, position = file.seek(0, os.SEEK_END), 0
    while position < size:
        file.seek(position)
        if not (length := _length(file.read(16))):
            return False
        position += length
    return position > size


def _length(head: bytes) -> int:
    """The bytes in the part that starts so; 0 if it does not say, as in a live recording."""
    if head[:4] == b"RIFF":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 2**32 - 1 else 8 + length
    if head[4:8] in MP4_BOXES:
        length = int.from_bytes(head[:4])
        return int.from_bytes(head[8:16]) if length == 1 else length
    if head[:4] in (MATROSKA, b"\x18\x53\x80\x67") and len(head) > 4:  # the header, the segment
        width = 9 - head[4].bit_length()
        unknown = 2 ** (7 * width) - 1
        length = int.from_bytes(head[4 : 4 + width]) & unknown
        return 0 if length == unknown else 4 + width + length
    return 0
