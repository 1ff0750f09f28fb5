"""Small copies of the images, as data URLs."""

import base64
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from annoeval.errors import InputError, some
from annoeval.io.images import find_images
from annoeval.kernel.threads import cores
from annoeval.ragged import pick
from annoeval.records import Ids
from annoeval.store.progress import progress

SIZE = (160, 160)
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "PPM")


def make_thumbnails(
    images: Ids, listed: np.ndarray, folder: Path, notes: list[str]
) -> list[str | None]:
    try:
        import PIL.Image  # noqa: F401
    except ImportError:
        raise InputError("thumbnails need Pillow: `pip install pillow`") from None
    paths = find_images(images, listed, folder)
    wanted = pick(images.ids, listed)
    made = []
    with ThreadPoolExecutor(cores()) as pool, progress("thumbnails", len(paths), " images") as bar:
        for thumbnail in pool.map(_thumbnail, paths):
            made.append(thumbnail)
            bar.update(1)
    if absent := [name for name, found in zip(wanted, made, strict=True) if found is None]:
        notes.append(
            f"{len(absent):,} images are missing, unreadable or found twice in the folder, and "
            f"have no thumbnail: {some(absent)}"
        )
    return made


def _thumbnail(path: Path | None) -> str | None:
    from PIL import Image, ImageOps

    if path is None or not path.is_file():
        return None
    try:
        with Image.open(path, formats=_FORMATS) as image:
            image.draft("RGB", SIZE)
            small = ImageOps.exif_transpose(image).convert("RGB")
        small.thumbnail(SIZE)
        small.info.clear()
        packed = io.BytesIO()
        small.save(packed, "JPEG", quality=60, optimize=True)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return "data:image/jpeg;base64," + base64.b64encode(packed.getvalue()).decode()
