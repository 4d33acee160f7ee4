"""Finding image files, and the one decoder that every stage uses."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from rcnn.pipeline.data.limits import MAX_FILE_BYTES, MAX_PIXELS
from rcnn.pipeline.data.problems import FileError
from rcnn.pipeline.errors import InputError

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".dib", ".gif", ".tif", ".tiff"}
    | {".webp", ".avif", ".jp2", ".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif"}
)
_LITTER = (".", "~$", "__MACOSX", "lost+found", "@eaDir")

# What takes the stored pixels upright, by EXIF orientation.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow's own limit would refuse photographs that we allow, and its warnings name no file.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")


def read_image(path: Path) -> np.ndarray:
    """The upright image as 8-bit RGB, shape (height, width, 3), whatever its extension says."""
    return decode(read_bytes(path), path)


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise FileError(
                    path, f"is larger than {limit >> 20:,} MiB, the limit for its kind."
                )
            return file.read()
    except OSError as error:
        raise FileError(path, f"cannot be read ({error.strerror}).") from None


def decode(data: bytes, name: str | Path) -> np.ndarray:
    """`read_image` for a file's bytes; `name` is for messages."""
    return to_rgb(_load(data, name, draft=False)[0])


def measure(data: bytes, name: str | Path) -> tuple[int, int, int]:
    """The upright (width, height) and the EXIF orientation, once all the data has decoded."""
    image, (width, height), orientation = _load(data, name, draft=True)
    return (height, width, orientation) if _orientation(image) > 4 else (width, height, orientation)


def to_rgb(image: Image.Image) -> np.ndarray:
    """A Pillow image, turned upright, as 8-bit RGB of shape (height, width, 3).

    Transparent parts are laid on white. Deeper grey is scaled from the fewest of 8, 10, 12, 14
    and 16 bits that hold its brightest pixel, floats within 0 to 1 from that range, and anything
    else from its own darkest and brightest.
    """
    image.load()
    if (orientation := _orientation(image)) in TURNS:
        image = image.transpose(TURNS[orientation])
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_to_8_bits(np.asarray(image)))
    elif image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def find_images(sources: Iterable[Path]) -> list[Path]:
    """Files as given, and the images anywhere below each folder, sorted."""
    found = []
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder.")
        if not source.is_dir():
            found.append(source)
        elif below := sorted(Path(file) for file in walk(str(source)) if is_image(file)):
            found += below
        else:
            raise InputError(f"{source}: holds no images ({', '.join(sorted(SUFFIXES))}).")
    if not found:
        raise InputError("No images were given.")
    return found


def is_image(file: str) -> bool:
    return file[file.rfind(".") :].lower() in SUFFIXES


def walk(folder: str, strict: bool = True, above: tuple[str, ...] = ()) -> Iterator[str]:
    """Every file below a folder, through links, but no hidden files, projects or venvs.

    A folder that cannot be listed is an error if `strict`, and otherwise passed over.
    """
    real = os.path.realpath(folder)
    if any((parent + os.sep).startswith(real + os.sep) for parent in above):
        return  # a link that leads back up
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(_LITTER)]
    except OSError as error:
        if not strict:
            return
        raise FileError(folder, f"cannot be listed ({error.strerror}).") from None
    if above and any(entry.name in ("dvc.yaml", "pyvenv.cfg") for entry in visible):
        return
    for entry in visible:
        if entry.is_dir():
            yield from walk(entry.path, strict, (*above, real))
        elif entry.is_file() or entry.is_symlink():
            yield entry.path


def _load(data: bytes, name: str | Path, draft: bool) -> tuple[Image.Image, tuple[int, int], int]:
    """The decoded image, its size before any draft, and the file's orientation."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data))
        size = image.size
        if size[0] * size[1] > MAX_PIXELS:
            raise Image.DecompressionBombError
        # Pillow turns a TIFF as it loads it, and then forgets the orientation.
        orientation = _orientation(image) if image.format == "TIFF" else None
        if draft:
            image.draft("L", (1, 1))  # a JPEG still decodes every coefficient, but few pixels
        try:
            image.load()
        except OSError:
            if not data.startswith(b"\xff\xd8"):
                raise
            image = _without_end_marker(data)
        return image, size, orientation or _orientation(image)
    except Image.DecompressionBombError:
        reason = f"has over {MAX_PIXELS // 10**6} megapixels, the limit; scale it down"
    except Image.UnidentifiedImageError:
        reason = "is not an image of a kind that can be read; save it as JPEG or PNG"
    except Exception as error:  # Pillow's decoders raise many types on damaged data
        reason = f"is damaged and cannot be decoded ({error}); replace or remove it"
    raise FileError(name, f"{reason}.")


def _without_end_marker(data: bytes) -> Image.Image:
    """Decode a JPEG that ends early. If two fillings give the same pixels, none were lost."""
    first, second = (
        Image.open(io.BytesIO(data + filling * 64 + b"\xff\xd9")) for filling in (b"\0", b"\xaa")
    )
    if first.tobytes() != second.tobytes():
        raise OSError("the file is truncated")
    return first


def _orientation(image: Image.Image) -> int:
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged EXIF says nothing of the pixels
        return 1
    return int(value) if value in TURNS else 1


def _to_8_bits(grey: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(grey.astype(np.float32), posinf=0, neginf=0)
    low, high = float(values.min()), float(values.max())
    ranges = [1] if grey.dtype.kind == "f" else [2**bits - 1 for bits in (8, 10, 12, 14, 16)]
    if low >= 0 and high <= ranges[-1]:
        low, high = 0, next(top for top in ranges if top >= high)
    return np.rint((values - low) * (255 / (high - low or 1))).astype(np.uint8)
