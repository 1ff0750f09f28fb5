"""A filter from pyciderevalcap's pickle of document frequencies to our format.

`load_idf` runs it as a process.
"""

import collections
import gc
import io
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from annoeval.captions.frequencies import Frequencies
from annoeval.captions.idf_file import encode

_ORDER = 4
_ALLOWED = {
    ("collections", "defaultdict"): collections.defaultdict,
    ("collections", "Counter"): collections.Counter,
    ("builtins", "float"): float,
    ("builtins", "int"): int,
    ("__builtin__", "float"): float,
    ("__builtin__", "int"): int,
    ("__builtin__", "long"): int,
}


def unpickle(data: bytes, allowed: Mapping[tuple[str, str], type] = _ALLOWED) -> Any:
    """Load a pickle that names only these classes."""

    class Restricted(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> type:
            if (module, name) not in allowed:
                raise pickle.UnpicklingError(f"it asks for {module}.{name}, which we never load")
            return allowed[module, name]

    return Restricted(io.BytesIO(data), encoding="latin1").load()


def convert(data: bytes, documents: object) -> Frequencies:
    table = unpickle(data)
    if isinstance(table, dict) and "document_frequency" in table:
        table, documents = table["document_frequency"], table.get("ref_len")
    if not isinstance(table, dict) or not table or not all(map(_is_entry, table.items())):
        raise ValueError(f"it does not map tuples of 1 to {_ORDER} strings to counts")
    if not isinstance(documents, int | float) or documents % 1 or max(table.values()) > documents:
        raise ValueError("it needs `document_frequency` beside `ref_len`, the number of images")
    idf = Frequencies.from_mapping(table, int(documents))
    # Token ids are never tokenized. Other tables do not say how they were.
    return replace(idf, tokenizer="none") if "".join(idf.words).isdigit() else idf


def _is_entry(entry: tuple[Any, Any]) -> bool:
    ngram, count = entry
    shaped = type(ngram) is tuple and 0 < len(ngram) <= _ORDER and type(count) in (int, float)
    return shaped and count >= 0 and (count <= 1 or set(map(type, ngram)) == {str})


def main(documents: int) -> None:
    """`documents` is the image count of a table that gives none, or 0."""
    gc.disable()
    data = sys.stdin.buffer.read()
    with suppress(ImportError, ValueError, OSError):  # Not every system has these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (2**29 + 50 * len(data),) * 2)
    try:
        sys.stdout.buffer.write(encode(convert(data, documents)))
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise SystemExit(str(error) or type(error).__name__) from None
