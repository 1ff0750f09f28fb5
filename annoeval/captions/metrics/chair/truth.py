"""Which objects are in each image: COCO's published truth, or one built from a user's own."""

import collections
import hashlib
import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

from annoeval.captions.batch import Corpus
from annoeval.captions.metrics.chair.mentions import Vocabulary
from annoeval.captions.pickled_idf import unpickle
from annoeval.errors import InputError, option, some
from annoeval.io.ids import match_ids
from annoeval.io.tags import read_tags
from annoeval.records import Ids, ImageId, TagLists
from annoeval.sources import FilePath
from annoeval.store.fetch import PinnedFile, fetch

# By the variant that found the mentions in COCO's captions. Both hold the same word lists.
PUBLISHED = {
    "wordnet": PinnedFile(
        name="truth-wordnet.pkl",
        urls=[
            "https://raw.githubusercontent.com/ZhangqiJiang07/middle_layers_indicating_hallucinations"
            "/a0622a9dfcd10428f5bcdbf992105fff49c2ec85/chair.pkl"
        ],
        size=2_051_591,
        sha256="20163f7b62ec9aade273eb1adedf12eaa57b8317a6721605529611e9f94bf985",
    ),
    "pattern": PinnedFile(
        name="truth-pattern.pkl",
        urls=[
            "https://raw.githubusercontent.com/Maxlinn/CHAIR-metric-standalone"
            "/640c507166a86c07a4ea1777029ad369e2f4cc60/chair.pkl"
        ],
        size=2_057_907,
        sha256="73ce11225febb97df38c5bfad60b3ff6cc25852e9df9a1330673155b4be851c3",
    ),
}
_ALLOWED: dict[tuple[str, str], type] = {
    ("collections", "defaultdict"): collections.defaultdict,
    ("builtins", "list"): list,
    ("__main__", "CHAIR"): SimpleNamespace,
    ("chair", "CHAIR"): SimpleNamespace,
}


@dataclass(frozen=True, eq=False)
class CocoTruth:
    name: str
    vocabulary: Vocabulary
    classes: dict[ImageId, set[str]]

    needs_references = False

    def classes_in(self, corpus: Corpus) -> list[frozenset[str]]:
        images = corpus.record
        if images.positional:
            raise InputError(f"CHAIR finds the truth by image id, and {images.source} has none")
        spellings = zip(images.ids, images.keys, strict=True)
        if unknown := [image for image, key in spellings if key not in self.classes]:
            raise InputError(
                f"{images.source}: CHAIR's truth covers COCO's train2014 and val2014, which have "
                f"no image {some(unknown)}. Use COCO's ids, or give your own images' objects "
                f"with {option('chair-truth', 'FILE')}"
            )
        return [frozenset(self.classes[key]) for key in images.keys]


@dataclass(frozen=True, eq=False)
class OwnTruth:
    """An image's listed objects, and those that its references mention."""

    vocabulary: Vocabulary
    images: Ids
    classes: list[frozenset[str]]

    needs_references = True

    @property
    def name(self) -> str:
        """The signature's `refs` covers the references."""
        listed = sorted(zip(map(str, self.images.keys), map(sorted, self.classes), strict=True))
        return f"own-{hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:16]}"

    def classes_in(self, corpus: Corpus) -> list[frozenset[str]]:
        positions = match_ids(corpus.record, self.images, "skip").positions
        # By id, since a correlation's corpus has an image once for each of its grades.
        pairs = zip(positions.tolist(), self.classes, strict=True)
        listed = {corpus.ids[at]: classes for at, classes in pairs if at >= 0}
        if unknown := [image for image in dict.fromkeys(corpus.ids) if image not in listed]:
            raise InputError(f"{self.images.source} has no image {some(unknown)}; add it")
        return [
            listed[image].union(*map(self.vocabulary.classes, references))
            for image, references in zip(corpus.ids, corpus.references, strict=True)
        ]


Truth = CocoTruth | OwnTruth


def load_truth(source: FilePath) -> Truth:
    """`source` is the name of a published truth, a copy of its pickle, or a file of objects."""
    if isinstance(source, str) and source in PUBLISHED:
        return _published(fetch(PUBLISHED[source]))
    if not Path(source).exists():
        raise InputError(f"{option('chair-truth', source)} must be wordnet, pattern or a file")
    if Path(source).suffix == ".pkl":
        return _published(Path(source))
    return _own(source)


def _own(source: FilePath) -> OwnTruth:
    objects = read_tags(source, "truth")
    if not isinstance(objects, TagLists) or objects.values is not None:
        raise InputError(f"{source} holds numbers; CHAIR needs a list of each image's objects")
    vocabulary = _published(fetch(PUBLISHED["wordnet"])).vocabulary
    names = [str(objects.vocabulary[index]).lower() for index in objects.indices.tolist()]
    if unknown := sorted(set(names) - vocabulary.synonyms.keys()):
        raise InputError(
            f"{source}: CHAIR knows only COCO's 80 classes and their synonyms, and not "
            f"{some(unknown)}. Rename them or leave them out"
        )
    classes = [vocabulary.synonyms[name] for name in names]
    spans = pairwise(objects.offsets.tolist())
    return OwnTruth(vocabulary, objects, [frozenset(classes[start:stop]) for start, stop in spans])


def _published(path: Path) -> CocoTruth:
    content = path.read_bytes()
    variants = {pinned.sha256: variant for variant, pinned in PUBLISHED.items()}
    variant = variants.get(hashlib.sha256(content).hexdigest())
    if variant is None:
        raise InputError(
            f"{path} is not one of CHAIR's two published truths, and no other pickle is loaded. "
            f"Pass {option('chair-truth', 'wordnet')}, or the objects that it was built from"
        )
    saved = vars(unpickle(content, _ALLOWED))
    vocabulary = Vocabulary(saved["inverse_synonym_dict"], saved["double_word_dict"])
    return CocoTruth(f"coco-{variant}", vocabulary, dict(saved["imid_to_objects"]))
