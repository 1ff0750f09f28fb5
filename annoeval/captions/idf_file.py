"""Save and load the document frequencies that CIDEr weighs n-grams by."""

import json
import os
import subprocess
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from annoeval.captions.frequencies import Frequencies
from annoeval.captions.ngrams import WORD_MASK
from annoeval.errors import InputError
from annoeval.io.files import is_path, read_bytes
from annoeval.io.write import output_file
from annoeval.sources import FilePath
from annoeval.store.processes import python_running

FORMAT_VERSION = 1

# `coco-val-df.p` does not record how many images it counts.
COCO_VAL_IMAGES = 40_504

_Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class _Version(msgspec.Struct):
    annoeval_idf: int


class _Stored(_Version):
    """Entry i of the last three is node i + 1 of `Frequencies`."""

    tokenizer: str | None
    documents: Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
    digest: str
    words: list[str]
    parents: list[_Index]
    last_words: list[_Index]
    counts: list[float]


def save_idf(idf: Frequencies, path: FilePath) -> None:
    """Write a table of document frequencies as JSON.

    Args:
        idf: A table from `build_idf` or `load_idf`.
        path: The file to write. It appears whole or not at all.

    Example:
        >>> import pathlib, tempfile
        >>> import annoeval
        >>> idf = annoeval.build_idf("examples/references.json")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "idf.json")
        ...     annoeval.save_idf(idf, path)
        ...     path.exists()
        True
    """
    with output_file(Path(path)) as staged:
        staged.write_bytes(encode(idf))


def load_idf(path: FilePath) -> Frequencies:
    """Read a table of document frequencies. Loading it never runs code.

    Args:
        path: A file from `save_idf` or `annoeval idf`, or a pickle such as `coco-train-words.p`.

    Returns:
        The table, to pass as `idf=` to `score_captions`, `CaptionScorer` or `CiderReward`.

    Example:
        >>> import pathlib, tempfile
        >>> import annoeval
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "idf.json")
        ...     annoeval.save_idf(annoeval.build_idf({1: ["A dog."], 2: ["A cat."]}), path)
        ...     annoeval.load_idf(path).documents
        2
    """
    if not is_path(path):
        raise InputError(f"idf must be a path or come from build_idf, not {type(path).__name__}")
    data = read_bytes(path).removeprefix(b"\xef\xbb\xbf")
    try:
        if data.lstrip()[:1] not in (b"{", b"["):
            is_coco_val = Path(path).name.startswith("coco-val")
            data = _from_pickle(data, COCO_VAL_IMAGES if is_coco_val else 0)
        return _decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(
            f"{path} is no usable IDF table: {error}. `annoeval idf` builds one"
        ) from None


def encode(idf: Frequencies) -> bytes:
    counts = idf.counts[1:]
    whole = counts.astype(np.int64)
    stored = _Stored(
        FORMAT_VERSION,
        idf.tokenizer,
        idf.documents,
        idf.digest,
        [json.dumps(word)[1:-1] for word in idf.words],  # A word may not be valid Unicode.
        (idf.keys[1:] >> 32).tolist(),
        (idf.keys[1:] & WORD_MASK).tolist(),
        (whole if np.array_equal(whole, counts) else counts).tolist(),
    )
    return msgspec.json.encode(stored) + b"\n"


def _decode(data: bytes) -> Frequencies:
    version = msgspec.json.decode(data, type=_Version).annoeval_idf
    if version != FORMAT_VERSION:
        raise ValueError(f"its format is {version}, and we read {FORMAT_VERSION}; upgrade annoeval")
    stored = msgspec.json.decode(data, type=_Stored)
    words = [json.loads(f'"{word}"') if "\\" in word else word for word in stored.words]
    parents, last = np.array(stored.parents, np.int64), np.array(stored.last_words, np.int64)
    counts = np.append(0.0, stored.counts)
    if not len(parents) == len(last) == len(stored.counts):
        raise ValueError("its columns differ in length")
    keys = np.append(0, parents << 32 | last)
    idf = Frequencies(words, keys, counts, stored.documents, stored.tokenizer)
    if idf.digest != stored.digest:
        raise ValueError("its content does not match its digest")
    # Anyone can compute a digest, and kernels check no bounds.
    in_range = (parents <= np.arange(len(parents))) & (last < len(words))
    distinct = len(idf.index) == len(words) and np.diff(np.sort(keys[1:])).all()
    if not (in_range.all() and distinct and 0 <= counts.min() <= counts.max() <= idf.documents):
        raise ValueError("an n-gram or its count is out of range, or is listed twice")
    return idf


def _from_pickle(data: bytes, documents: int) -> bytes:
    """Convert in a process of its own.

    A pickle that can call nothing can still exhaust the stack, the memory or our patience.
    """
    command = python_running(f"from annoeval.captions.pickled_idf import main; main({documents})")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    try:
        done = subprocess.run(
            command, input=data, env=environment, capture_output=True, timeout=30 + len(data) / 1e6
        )
    except subprocess.TimeoutExpired:
        raise ValueError("unpickling it takes far too long for its size") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(reason[:300] or "unpickling it crashes Python")
    return done.stdout
