"""Finding image files, and the one decoder that every stage uses."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
_JPEG = b"\xff\xd8"  # how one starts
_LITTER = (".", "~$", "__MACOSX", "lost+found", "@eaDir")

Header = tuple[int, int, int]  # the upright width and height, and the EXIF orientation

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


def decode(data: bytes, name: str | Path, factor: int = 1) -> np.ndarray:
    """`read_image` for a file's bytes; `name` is for messages.

    A JPEG's sides are divided by `factor` (1, 2, 4 or 8, and at most a side), and rounded up.
    """
    with _naming_faults(name):
        return to_rgb(_load(data, None, factor))


def measure(data: bytes, name: str | Path) -> Header:
    """The header, once all the data has decoded."""
    with _naming_faults(name):
        if data.startswith(_JPEG):
            _load(data, "L", 8)  # this still decodes every coefficient, but few pixels
            return _header(_open(data))
        image = _open(data)
        # Pillow turns a TIFF as it loads it, and then forgets the orientation.
        size, orientation = image.size, _orientation(image) if image.format == "TIFF" else None
        image.load()
        return (*size, orientation) if orientation else _header(image)


def jpeg_header(data: bytes, name: str | Path) -> Header | None:
    """The header, with no decoding; None for other formats."""
    with _naming_faults(name):
        return _header(_open(data)) if data.startswith(_JPEG) else None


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


def is_image(file: str) -> bool:
    return file[file.rfind(".") :].lower() in SUFFIXES


def find_images(
    sources: Iterable[Path],
    is_wanted: Callable[[str], bool] = is_image,
    kinds: str = f"images ({', '.join(sorted(SUFFIXES))})",
) -> list[Path]:
    """Files as given, and the wanted ones anywhere below each folder, sorted; each once."""
    found: dict[str, Path] = {}
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such file or folder.")
        is_folder = source.is_dir()
        files = sorted(map(Path, filter(is_wanted, walk(str(source))))) if is_folder else [source]
        if not files:
            raise InputError(f"{source}: holds no {kinds}.")
        for file in files:
            found.setdefault(os.path.abspath(file), file)
    if not found:
        raise InputError("No images were given.")
    return list(found.values())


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


def _open(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data))
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _header(image: Image.Image) -> Header:
    (width, height), orientation = image.size, _orientation(image)
    return (height, width, orientation) if orientation > 4 else (width, height, orientation)


def _load(data: bytes, mode: str | None, factor: int) -> Image.Image:
    def load(whole: bytes) -> Image.Image:
        image = _open(whole)
        image.draft(mode, (max(1, image.width // factor), max(1, image.height // factor)))
        image.load()
        return image

    try:
        return load(data)
    except OSError:
        if not data.startswith(_JPEG):
            raise
        return load(_with_end_marker(data))


@contextmanager
def _naming_faults(name: str | Path) -> Iterator[None]:
    try:
        yield
        return
    except MemoryError:
        raise
    except Image.DecompressionBombError:
        reason = f"has over {MAX_PIXELS // 10**6} megapixels, the limit; scale it down"
    except Image.UnidentifiedImageError:
        reason = "is not an image of a kind that can be read; save it as JPEG or PNG"
    except Exception as error:  # Pillow's decoders raise many types on damaged data
        reason = f"is damaged and cannot be decoded ({error}); replace or remove it"
    raise FileError(name, f"{reason}.")


def _with_end_marker(data: bytes) -> bytes:
    """Mend a JPEG that ends early. If two fillings give the same pixels, none were lost."""
    first, second = (data + filling * 64 + b"\xff\xd9" for filling in (b"\0", b"\xaa"))
    if _open(first).tobytes() != _open(second).tobytes():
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
