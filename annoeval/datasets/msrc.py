"""MSRC v2's tags, which are the colours in its segmentation bitmaps."""

import struct

import numpy as np

from annoeval.datasets.image_set import ImageSet, owners_of
from annoeval.store.archives import Members

CLASSES = {
    0x800000: "building",
    0x008000: "grass",
    0x808000: "tree",
    0x000080: "cow",
    0x800080: "horse",
    0x008080: "sheep",
    0x808080: "sky",
    0x400000: "mountain",
    0xC00000: "aeroplane",
    0x408000: "water",
    0xC08000: "face",
    0x400080: "car",
    0xC00080: "bicycle",
    0x408080: "flower",
    0xC08080: "sign",
    0x004000: "bird",
    0x804000: "book",
    0x00C000: "chair",
    0x804080: "road",
    0x00C080: "cat",
    0x80C080: "dog",
    0x404000: "body",
    0xC04000: "boat",
}
_VOID = 0x000000
_ENDING = "_GT.bmp"


def tags(found: Members) -> ImageSet:
    ids, groups = [], []
    for path, file in found:
        if path.name.endswith(_ENDING):
            colours = _colours(file.read()) - {_VOID}
            if not colours <= CLASSES.keys():
                raise ValueError(f"{path.name} has a colour that is no class")
            ids.append(path.name.removesuffix(_ENDING))
            groups.append([name for colour, name in CLASSES.items() if colour in colours])
    items = {"tag": [name for group in groups for name in group]}
    return ImageSet({"image_id": ids}, owners_of([*map(len, groups)]), items, [*CLASSES.values()])


def _colours(bitmap: bytes) -> set[int]:
    """Of an uncompressed BMP file, as 0xRRGGBB. A pixel's fourth byte means nothing."""
    start, width, height, bits, compression = struct.unpack("<10xI4xii2xHI", bitmap[:34].ljust(34))
    if not bitmap.startswith(b"BM") or bits not in (24, 32) or compression:
        raise ValueError("a bitmap is not plain, with 24 or 32 bits a pixel")
    size = bits // 8
    stride = (width * size + 3) // 4 * 4  # Rows are padded to whole words.
    rows = np.frombuffer(bitmap, np.uint8, abs(height) * stride, start).reshape(-1, stride)
    blue, green, red = rows[:, : width * size].reshape(-1, size).T[:3].astype(np.int32)
    pixels = red << 16 | green << 8 | blue
    return set(pixels[np.diff(pixels, prepend=-1) != 0].tolist())  # one of each run
