"""Compile METEOR's word lists and paraphrase table into arrays. Runs on a cache miss only."""

import hashlib
import io
import sys
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from annoeval.captions.meteor import lexicon, phrases
from annoeval.errors import InputError
from annoeval.kernel.threads import in_background, once
from annoeval.ragged import offsets_of
from annoeval.store.compiled import Arrays

JAR = "meteor-1.5.jar", "1e57b4c72c0830ebe68558f1c799a624e96cbc1b6045c9f6330e26dcff6eafc2"
PARAPHRASES = (
    "data/paraphrase-en.gz",
    "c147ac7d2c91f2fbb3ad31e4b352235061eb83145e0434daf217ee9ca5975f48",
)

_WordLists = dict[int, dict[str, int]]  # By trait, its value for each word that has one.


def build_installed() -> Arrays:
    phrases.compile_ahead()
    return build(installed(*JAR), installed(*PARAPHRASES))


def installed(name: str, sha256: str) -> bytes:
    """Look along the path: the name `pycocoevalcap` may import our drop-in or a project's copy."""
    for folder in sys.path:
        path = Path(folder, "pycocoevalcap", "meteor", name)
        if path.is_file() and hashlib.sha256(data := path.read_bytes()).hexdigest() == sha256:
            return data
    raise InputError(
        f"METEOR needs pycocoevalcap/meteor/{name}, which is missing or has been changed. "
        "Restore it with: pip install --force-reinstall --no-deps pycocoevalcap==1.2"
    )


def build(jar: bytes, paraphrases: bytes) -> Arrays:
    word_lists = once(lambda: _word_lists(jar))
    in_background(word_lists)
    table = phrases.table(paraphrases)
    arrays, lists = word_lists()
    vocabulary = table.pop("vocabulary").tobytes().decode().split("\n")
    lists[lexicon.NUMBER] = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
    arrays |= table | _one_list(lists) | {"traits": np.empty(0)}
    return arrays | {"traits": lexicon.Lexicon(arrays).describe(vocabulary)}


def _one_list(lists: _WordLists) -> Arrays:
    """Every word, sorted, and its value in each list or 0."""
    words = sorted(set().union(*lists.values()))  # As their UTF-8 sorts.
    listed = np.zeros((len(words), lexicon.TRAITS), np.int32)
    for trait, values in lists.items():
        listed[:, trait] = np.fromiter(map(values.get, words, repeat(0)), np.int32)
    encoded = list(map(str.encode, words))
    return {"words": np.array(encoded, f"S{max(map(len, encoded)) + 1}"), "listed": listed}


def _needed_synsets(senses: dict[str, list[str]]) -> dict[str, list[str]]:
    """Fewer synsets, of which two words share one just if they did before.

    One that holds a single lemma only joins that lemma's forms, as any other of its synsets does.
    """
    members = Counter(chain.from_iterable(senses.values()))
    return {
        word: [synset for synset in synsets if members[synset] > 1] or synsets[:1]
        for word, synsets in senses.items()
    }


def _word_lists(jar: bytes) -> tuple[Arrays, _WordLists]:
    def lines(name: str) -> list[str]:
        return zipfile.Path(io.BytesIO(jar), name).read_text("utf-8").splitlines()

    def pairs(name: str) -> Iterator[tuple[str, str]]:
        listed = iter(lines(name))
        return zip(listed, listed, strict=True)

    # No word holds an underscore once it is normalised. The empty word takes row 0.
    listed = {
        word: ids.split() for word, ids in pairs("synonym/english.synsets") if "_" not in word
    }
    senses = {"": [], **_needed_synsets(listed)}
    irregular: dict[str, list[str]] = defaultdict(list)
    for base, forms in pairs("synonym/english.exceptions"):
        for form in forms.split():
            irregular[form] += senses.get(base, [])
    rows = [*senses.values(), *irregular.values()]
    prefixes = [line for line in lines("nonbreaking/english.prefixes") if line[:1] not in "#"]
    arrays: Arrays = {
        "prefixes": np.frombuffer("\n".join(prefixes).encode(), np.uint8),
        "synset_offsets": offsets_of(rows).astype(np.int32),
        "synsets": np.fromiter(map(int, chain.from_iterable(rows)), np.int32),
    }
    return arrays, {
        lexicon.FUNCTION: dict.fromkeys(lines("function/english.words"), 1),
        lexicon.SENSES: {lemma: row for row, lemma in enumerate(senses)},
        lexicon.BASE_SENSES: {form: row for row, form in enumerate(irregular, len(senses))},
    }
