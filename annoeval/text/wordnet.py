"""Synonyms from the WordNet in the user's NLTK data.

NLTK's reader takes seconds to start. The files (see wndb(5WN)) are sorted and addressed by offset,
so they can be searched as they are.
"""

import os
import re
import sys
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from annoeval.errors import InputError, option

# Endings and what replaces them: morphy(7WN), and NLTK's "ves".
_ENDINGS = {
    "noun": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
_INSTALL = (
    "install nltk and run `python -m nltk.downloader wordnet`, or set NLTK_DATA to its folder"
)


class _PartOfSpeech:
    def __init__(self, folder: Path | zipfile.Path, name: str) -> None:
        index, self.data, irregular = (
            (folder / file).read_bytes()
            for file in (f"index.{name}", f"data.{name}", f"{name}.exc")
        )
        self.checksum = zlib.crc32(index + irregular)
        self.index = index.splitlines()
        lines = filter(None, map(str.split, irregular.decode().splitlines()))
        self.irregular = {word: bases for word, *bases in lines}
        self.endings = [rule.split(":") for rule in _ENDINGS[name].split()]

    def lemmas(self, word: str) -> Iterator[str]:
        """The words of every synset of every base form of `word`."""
        regular = [word[: -len(end)] + new for end, new in self.endings if word.endswith(end)]
        for form in filter(None, [word, *self.irregular.get(word, regular)]):
            key = f"{form} ".encode(errors="replace")
            at = bisect_left(self.index, key)
            if at == len(self.index) or not self.index[at].startswith(key):
                continue
            entry = self.index[at].split()
            for offset in map(int, entry[-int(entry[2]) :]):
                synset = self.data[offset : self.data.index(b"|", offset)].decode().split()
                if int(synset[0]) != offset:
                    raise ValueError("its index does not fit its data")
                # An adjective may carry a marker, as in "galore(ip)".
                yield from (x.split("(")[0] for x in synset[4 : 4 + 2 * int(synset[3], 16) : 2])


class WordNet:
    def __init__(self, place: Path) -> None:
        self._place = place
        try:
            folder = place if place.is_dir() else zipfile.Path(place, "wordnet/")
            self._parts = [_PartOfSpeech(folder, name) for name in _ENDINGS]
        except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise self._damaged(error) from None
        version = re.search(rb"WordNet (\S+) Copyright", self._parts[0].data[:4000])
        checksum = sum(part.checksum for part in self._parts) % 2**32
        self.name = f"{version[1].decode() if version else 'other'}-{checksum:08x}"
        self.synonyms = lru_cache(1 << 16)(self._synonyms)

    def _synonyms(self, word: str) -> set[str]:
        """Those of one word, in WordNet's letter case."""
        try:
            return {x for part in self._parts for x in part.lemmas(word) if "_" not in x}
        except (ValueError, IndexError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"NLTK's WordNet in {self._place} is damaged ({error}); {_INSTALL}")


def wordnet() -> WordNet:
    folders = _data_folders()
    for name in ("wordnet", "wordnet.zip"):
        for folder in folders:
            if os.path.exists(place := folder / "corpora" / name):  # noqa: PTH110 (never raises)
                return _load(place)
    searched = ", ".join(map(str, folders))
    raise InputError(
        f"NLTK's METEOR needs WordNet: {_INSTALL}, or leave METEOR out with "
        f"{option('metrics', 'BLEU')} (searched {searched})"
    )


_load = lru_cache(1)(WordNet)


def _data_folders() -> list[Path]:
    """Where NLTK looks for data."""
    named = [*getattr(sys.modules.get("nltk.data"), "path", [])]
    named += os.environ.get("NLTK_DATA", "").split(os.pathsep)
    homes = ["~", sys.prefix, f"{sys.prefix}/share", f"{sys.prefix}/lib"]
    if sys.platform == "win32":
        homes += [os.environ.get("APPDATA", "C:\\"), "C:\\", "D:\\", "E:\\"]
    else:
        homes += ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"]
    named += [f"{home}/nltk_data" for home in homes]
    # Path.expanduser raises for a user without a home.
    return list(dict.fromkeys(Path(os.path.expanduser(str(x))) for x in named if x))  # noqa: PTH111
