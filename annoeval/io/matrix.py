"""Arrays, tensors, sparse matrices and their files, as records. Nothing is ever unpickled."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from annoeval.errors import InputError, option, some
from annoeval.io.cells import as_ids, listed
from annoeval.io.files import files_in, is_path, is_paths
from annoeval.io.limits import check_unpacked
from annoeval.io.names import IDS
from annoeval.io.table import plain_name
from annoeval.records import TagLists, TagMatrix, Tags

Record = TypeVar("Record", bound=Tags)
_SUFFIXES = (".npy", ".npz", ".mat", ".pkl", ".pickle", ".pth", ".pt")
_IMAGES = {*map(plain_name, IDS), "ids", "imageids", "idimages", "filenames"}
_TAGS = {"tags", "vocabulary", "vocab", "concepts", "classes", "classnames", "tagnames", "labels"}
_MATRICES = {
    "prediction": {"scores", "predictions", "pred", "preds", "logits", "probs", "yscore", "ypred"},
    "truth": {"truth", "labels", "targets", "gt", "ytrue"},
}


def is_matrix(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "OUS"
    return any(hasattr(value, name) for name in ("tocsr", "detach", "__dlpack__"))


def as_matrix(value: Any, source: str, transpose: bool = False) -> Tags:
    """A matrix without names. A sparse one lists just its stored entries."""
    if hasattr(value, "detach"):
        value = _from_tensor(value)
    if hasattr(value, "mask") and np.ma.is_masked(value):  # `np.ma` is slow to import.
        raise InputError(f"{source} is a masked array: fill it, or use a sparse matrix")
    if not hasattr(value, "tocsr"):
        value = np.asarray(value)
    if value.ndim != 2 or 0 in value.shape:
        raise InputError(f"{source} has the shape {value.shape}: expected images x tags")
    if value.dtype.kind not in "biuf" or value.dtype.itemsize > 8:
        raise InputError(f"{source} holds {value.dtype}: expected real numbers of up to 64 bits")
    value = value.T if transpose else value
    images, tags = map(range, value.shape)
    bare: dict[str, Any] = {"source": source, "ids": images, "vocabulary": tags, "positional": True}
    if isinstance(value, np.ndarray):
        return TagMatrix(**bare, values=value)
    rows = value.tocsr(copy=True)
    rows.sum_duplicates()
    offsets = rows.indptr.astype(np.int64)
    return TagLists(**bare, indices=rows.indices, offsets=offsets, values=rows.data)


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    is_short = tensor.is_floating_point() and tensor.element_size() < 4
    if is_short and str(tensor.dtype) != "torch.float16":
        tensor = tensor.float()  # NumPy has no bfloat16.
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    from scipy.sparse import coo_array

    cells = tensor.to_sparse().coalesce()
    return coo_array((cells.values().numpy(), tuple(cells.indices().numpy())), tuple(cells.shape))


def named(record: Record, images: Sequence[object] | None, tags: Sequence[object] | None) -> Record:
    """The record with these names for its rows and columns."""
    sizes = {"rows": len(record), "columns": len(record.vocabulary)}

    def fitted(names: Sequence[object], lines: str, what: str) -> list[Any]:
        if len(names) == sizes[lines]:
            return distinct_names(names, f"the {lines} of {record.source}", what)
        told = f"{record.source} has {sizes[lines]:,} {lines}, but there are {len(names):,} {what}s"
        hint = f". It looks transposed: a row is an image (see {option('transpose')})"
        raise InputError(told + hint if len(names) in sizes.values() else told)

    changes: dict[str, Any] = {}
    if tags is not None:
        changes["vocabulary"] = fitted(tags, "columns", "tag")
    if images is not None:
        changes |= {"ids": fitted(images, "rows", "image"), "positional": False}
    return replace(record, **changes)


def distinct_names(names: Sequence[object], source: str, what: str) -> list[Any]:
    clean = checked_names(names, source, what)
    if len(set(map(str, clean))) < len(clean):
        twice = [name for name, count in Counter(map(str, clean)).items() if count > 1]
        raise InputError(f"{source}: the {what} {some(twice)} is named twice. Rename or drop one")
    return clean


def checked_names(names: Sequence[object], source: str, what: str) -> list[Any]:
    texts = [name.decode(errors="replace") if isinstance(name, bytes) else name for name in names]
    return as_ids(texts, lambda _: source, f"a name for each {what}")


def array_files(source: Any) -> list[tuple[Path, str]]:
    """The files that `source` stands for if they hold arrays, each with the name after `#`."""
    if not (is_path(source) or is_paths(source)):
        return []
    paths = [source] if is_path(source) else source
    found = [(file, pick) for files, pick in map(files_in, paths) for file in files]
    return found if all(file.suffix.lower() in _SUFFIXES for file, _ in found) else []


def read_arrays(file: Path, wanted: str) -> dict[str, Any]:
    """A file's arrays by name, which must include any that is `wanted`."""
    try:
        arrays = _load(file)
        # SciPy trusts a sparse matrix's indices, and crashes on damaged ones.
        for matrix in (each for each in arrays.values() if hasattr(each, "check_format")):
            matrix.check_format(full_check=True)
    except InputError:
        raise
    except ImportError:
        raise InputError(f"reading {file} needs SciPy: pip install scipy") from None
    except Exception as error:  # On a damaged file these libraries raise almost anything.
        told = f"cannot read {file} as a {file.suffix} file of numbers: {error}"
        raise InputError(told) from None
    if wanted and wanted not in arrays:
        raise InputError(f"{file} has no array {wanted!r}, only {some(arrays, 20)}")
    return arrays


def _load(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".npy":
        return {"array": np.lib.format.open_memmap(path, mode="r")}
    if path.suffix.lower() == ".mat":
        from scipy.io import loadmat

        with path.open("rb") as file:
            return {name: each for name, each in loadmat(file).items() if not name.startswith("__")}
    if path.suffix.lower() != ".npz":
        raise InputError(f"{path} is a pickle, and loading one can run code: save it as .npy")
    import zipfile

    # A matrix of labels is nearly all zeros, and packs far better than text: only size counts.
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_unpacked(size, size, str(path))
    with np.load(path, allow_pickle=False) as arrays:
        if not {"format", "shape", "data"} <= set(arrays):
            return {name: np.asarray(arrays[name]) for name in arrays}
    from scipy.sparse import load_npz

    return {"array": load_npz(path)}


def from_arrays(
    arrays: Mapping[str, Any], source: str, role: str, transpose: bool, wanted: str = ""
) -> Tags:
    """The one matrix among named arrays, with the ids and tags that lie beside it."""
    matrices = [name for name, a in arrays.items() if np.ndim(a) == 2 and a.dtype.kind in "biuf"]
    fitting = [name for name in matrices if plain_name(name) in _MATRICES[role]] or matrices
    if not wanted and len(arrays) > 1 and len(fitting) != 1:
        fix = f"name the matrix, as in {source}#NAME"
        raise InputError(f"{source} has the arrays {some(arrays, 20)}: {fix}")
    if not arrays:
        raise InputError(f"{source} is empty")
    matrix = as_matrix(arrays[wanted or [*fitting, *arrays][0]], source, transpose)
    hard = arrays.get("difficult", np.empty(0))
    if role == "truth" and isinstance(matrix, TagMatrix) and np.shape(hard) == matrix.values.shape:
        coded = np.where(matrix.values > 0, 1, np.where(hard, 0, -1)).astype(np.int8)
        matrix = replace(matrix, values=coded, coding="voc")
    lists = {plain_name(name): array for name, array in arrays.items() if np.ndim(array) == 1}
    images, tags = (
        next((listed(cells) for name, cells in lists.items() if name in known), None)
        for known in (_IMAGES, _TAGS)
    )
    unused = [name for name in lists if name not in _IMAGES | _TAGS]
    if unused and (images is None or tags is None):
        note = f"{source}: {some(unused)} not read; call names `image_ids` and `tags` to use them"
        matrix = replace(matrix, notes=(note,))
    return named(matrix, images, tags)
