"""Optional libraries whose tokenizers and stemmers we call."""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from types import ModuleType

from annoeval.errors import InputError


def library(module: str, package: str) -> ModuleType:
    try:
        return import_module(module)
    except (ImportError, AttributeError) as error:  # The latter: too old for this Python.
        raise InputError(
            f"this profile or language needs {package} ({error}): `pip install -U '{package}'`"
        ) from None


def nltk_version() -> str:
    """Its tokens and stems differ between versions."""
    return str(library("nltk", "nltk").__version__)


@cache
def porter_stemmer() -> Callable[[str], str]:
    return lru_cache(1 << 17)(library("nltk.stem.porter", "nltk").PorterStemmer().stem)
