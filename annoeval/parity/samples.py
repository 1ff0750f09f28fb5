"""What an audit feeds to both scorers: edge cases, the user's data, and smaller versions."""

import pickle
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar

import numpy as np

from annoeval.captions.registry import score_names
from annoeval.captions.scorer import align, score_captions
from annoeval.captions.settings import Settings
from annoeval.errors import InputError, option, option_name
from annoeval.io.captions import read_pair
from annoeval.io.choices import Choices
from annoeval.parity.scoring import only_score
from annoeval.report.tasks import Options
from annoeval.result import Result
from annoeval.tags import evaluate, parse_metrics
from annoeval.tags.names import split_names
from annoeval.tags.prepare import read_options
from annoeval.tags.scorer import find_metrics, score_tags

PLAIN = "plain input"
_OWN = "your data"
MOST_CELLS = 20_000_000
_EMPTY = ("a tag that is never true", "an image with no true tag")  # By axis of the truth.
_Item = TypeVar("_Item")


class CaptionSample(NamedTuple):
    predictions: list[str]
    references: list[list[str]]

    @classmethod
    def edge_cases(cls) -> dict[str, "CaptionSample"]:
        """Each is followed by a plain image, so that CIDEr is defined and a shift shows."""
        dog = ["a brown dog runs on the grass", "the dog is running in a field of grass"]
        cases = {
            PLAIN: ("a brown dog runs on the green lawn", dog),
            "letter case": ("A Brown DOG runs on the grass", dog),
            "punctuation": ("a dog, brown, runs on the grass.", dog),
            "clitics": ("the dog's ball can't roll", ["the dog 's ball ca n't roll", *dog]),
            "brackets and quotes": ('a (brown) dog runs on the "grass"', dog),
            "hyphens and numbers": ("a 3-year-old dog runs 2.5 m", ["a 3 year old dog runs 2 m"]),
            "accents and emoji": ("a dog \U0001f415 at the caf\xe9", ["a dog at the cafe", *dog]),
            "extra spaces": (" a brown  dog\truns on the grass ", dog),
            "a line feed": ("a brown dog\nruns on the grass", dog),
            "a carriage return": ("a brown dog\r\nruns on the grass", dog),
            "a line separator": ("a brown dog\u2028runs on the grass", dog),
            "METEOR's separator": ("a brown dog ||| runs on the grass", dog),
            "an empty prediction": ("", dog),
            "no word in common": ("two cats sleep indoors", dog),
            "one word": ("dog", dog),
            "a perfect prediction": (dog[0], dog),
            "repeated words": ("the dog the dog the dog the dog", dog),
            "stems and synonyms": ("the dogs ran on a big lawn", ["a dog runs on a large lawn"]),
            "a long prediction": (" and ".join(dog * 5), dog),
            "a tie in reference length": ("a brown dog runs", ["a brown dog", "a dog runs on it"]),
            "seven references": (dog[0], [f"a pet {'far ' * n}away" for n in range(6)] + dog[:1]),
        }
        plain = "a man rides a red bike", ["a man rides a red bike down the road", "one cyclist"]
        return {
            name: cls([text, plain[0]], [refs, plain[1]]) for name, (text, refs) in cases.items()
        }

    def score_names(self, metrics: str | Iterable[str], options: Options) -> list[str]:
        return list(score_names(metrics, options.get("profile", "coco")))

    def score(self, names: list[str], options: Options) -> Result:
        return score_captions(*self, names, **options)

    def is_usual(self, name: str) -> bool:
        """Other scores need Java or a model, or have a name that may mean anything."""
        return name.startswith(("BLEU", "METEOR", "ROUGE", "CIDEr"))

    def key(self) -> bytes:
        return sha256(ascii(self).encode()).digest()

    def shown(self) -> dict[str, object]:
        return self._asdict()

    def files(self) -> dict[str, object]:
        """In COCO's formats."""
        pairs = [(at, text) for at, group in enumerate(self.references, 1) for text in group]
        annotations = [
            {"id": n, "image_id": at, "caption": t} for n, (at, t) in enumerate(pairs, 1)
        ]
        predictions = [{"image_id": at, "caption": t} for at, t in enumerate(self.predictions, 1)]
        images = [{"id": record["image_id"]} for record in predictions]
        references = {"info": {}, "licenses": [], "images": images, "annotations": annotations}
        return {"predictions": predictions, "references": references}

    def smaller(self, fails: "Callable[[Sample], bool]", failed: list[str]) -> None:
        """Offer `fails` one round of dropping images, references, words and characters."""
        groups = [[text, *others] for text, others in zip(*self, strict=True)]

        def attempt(changed: list[list[str]]) -> bool:
            nonlocal groups
            if kept := fails(CaptionSample([g[0] for g in changed], [g[1:] for g in changed])):
                groups = changed
            return kept

        def with_texts(row: int, start: int, stop: int, texts: list[str]) -> bool:
            group = [*groups[row][:start], *texts, *groups[row][stop:]]
            return attempt([*groups[:row], group, *groups[row + 1 :]])

        def only(pattern: str, before: list[list[str]], kept: list[str]) -> bool:
            wanted = set(kept)

            def left(text: str) -> str:
                return _joined((p for p in re.findall(pattern, text) if _bare(p) in wanted), text)

            return attempt([list(map(left, group)) for group in before])

        def shortened(row: int, at: int, before: str, kept: list[str]) -> bool:
            return with_texts(row, at, at + 1, [_joined(kept, before)])

        fewest(groups, attempt)
        for row, group in enumerate(groups):
            fewest(group[1:], partial(with_texts, row, 1, len(group)))
        for pattern in (r"[^ ]+ *| +", "(?s)."):
            # What two captions share has to go from both at once.
            pieces = (piece for g in groups for text in g for piece in re.findall(pattern, text))
            fewest(list(dict.fromkeys(map(_bare, pieces))), partial(only, pattern, groups))
            for row, group in enumerate(groups):
                for at, text in enumerate(group):
                    fewest(re.findall(pattern, text), partial(shortened, row, at, text))


def _bare(piece: str) -> str:
    return piece.strip(" ").lower()


def _joined(pieces: Iterable[str], before: str) -> str:
    """A blank caption or a stray space would bring faults of its own, so none is made."""

    def tidy(text: str) -> str:
        return " ".join(filter(None, text.split(" ")))

    text = "".join(pieces)
    return before if not text.strip() else tidy(text) if before == tidy(before) else text


class TagSample(NamedTuple):
    predictions: np.ndarray  # Scores, images x tags.
    truth: np.ndarray

    @classmethod
    def read(cls, predictions: Any, truth: Any, options: Options) -> "TagSample":
        """If the truth leaves labels out, `options` gains the value that marks them here."""
        evaluation = evaluate(predictions, truth, **options)
        shape = evaluation.truth.shape
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(f"an audit takes up to {MOST_CELLS:,} images x tags; give it a part")
        listed = evaluation.scores if evaluation.unmasked is None else evaluation.unmasked
        scores = np.full(shape, min(evaluation.scale.low, 1) - 1.0)
        for part in listed.parts(0):
            scores[part.rows, part.columns] = part.values
        left_out = np.full(shape, evaluation.judged is not None)
        if evaluation.judged is not None:
            left_out[evaluation.judged.rows, evaluation.judged.columns] = False
        for cells in filter(None, (evaluation.ignored, evaluation.difficult)):
            left_out[cells.rows, cells.columns] = True
            options.setdefault("ignore", cells.values[0])
        if left_out.any():
            options.setdefault("ignore", -1)
        grades = np.zeros(shape)
        grades[evaluation.truth.rows, evaluation.truth.columns] = evaluation.truth.values
        return cls(scores, _coded(grades, left_out, options.get("ignore")))

    @classmethod
    def edge_cases(cls, ignore: Any = None) -> dict[str, "TagSample"]:
        scores = (np.arange(1, 49).reshape(6, 8) * 23 % 53) / 53
        truth = (np.arange(48).reshape(6, 8) % 3 == 0).astype(int)
        first_image, first_tag = np.arange(6)[:, None] == 0, np.arange(8) == 0
        cases = {
            PLAIN: cls(scores, truth),
            _EMPTY[0]: cls(scores, truth * ~first_tag),
            _EMPTY[1]: cls(scores, truth * ~first_image),
            "tied scores": cls(scores.round(), truth),
            "scores that tie in float32": cls(1 - scores * 1e-8, truth),
            "negative scores": cls(scores - 2, truth),
            "large logits": cls(scores * 10 + 40, truth),
            "a tag that is never predicted": cls(np.where(first_tag, scores / 100, scores), truth),
            "an image with every tag true": cls(scores, truth | first_image),
        }
        if ignore is None:
            return cases
        cases = {name: cls(own, _coded(true, False, ignore)) for name, (own, true) in cases.items()}
        left_out = np.arange(48).reshape(6, 8) % 5 == 0
        return cases | {"labels to ignore": cls(scores, _coded(truth, left_out, ignore))}

    def score_names(self, metrics: str | Iterable[str], options: Options) -> list[str]:
        evaluation, names = evaluate(*self, **options), map(str, split_names(metrics))
        return [str(only_score(name, find_metrics(evaluation, name))) for name in names]

    def score(self, names: list[str], options: Options) -> Result:
        """The names are ours, and a protocol may mean another score by the same text."""
        return score_tags(self.predictions, self.truth, parse_metrics(names), **options)

    def is_usual(self, name: str) -> bool:
        return True

    def key(self) -> bytes:
        return sha256(pickle.dumps(self)).digest()

    def shown(self) -> dict[str, object]:
        return {"predictions": self.predictions.tolist(), "truth": self.truth.tolist()}

    def files(self) -> dict[str, object]:
        return self.shown()

    def smaller(self, fails: "Callable[[Sample], bool]", failed: list[str]) -> None:
        """Offer `fails` one round of dropping images and tags. `failed` names earlier cases."""

        def part(rows: Sequence[int], columns: Sequence[int]) -> TagSample:
            return TagSample(*(matrix[np.ix_(rows, columns)] for matrix in self))

        def still_fails(trial: TagSample) -> bool:
            # Do not slip into a fault that has been reported already.
            axes = (axis for axis, case in enumerate(_EMPTY) if case in failed)
            filled = ((trial.truth > 0).any(i).all() >= (self.truth > 0).any(i).all() for i in axes)
            return all(filled) and fails(trial)

        images, tags = map(range, self.truth.shape)
        rows = fewest(list(images), lambda kept: still_fails(part(kept, tags)))
        fewest(list(tags), lambda kept: still_fails(part(rows, kept)))


Sample = CaptionSample | TagSample
# Samples by name, and the options that still hold once they are bare lists or matrices.
_Samples = tuple[Mapping[str, Sample], Options]


def _caption_samples(predictions: object, references: object, options: Options) -> _Samples:
    if "several" in options:
        raise InputError(f"an audit is of one caption an image: leave out {option_name('several')}")
    Settings.choose(profile=options.get("profile"), language=options.get("language"))  # Checks.
    samples = CaptionSample.edge_cases()
    if predictions is not None:
        pair = read_pair(predictions, references, Choices.taken_from(options))
        aligned, expected = align(*pair, options.pop("missing", "error"))
        samples[_OWN] = CaptionSample(list(aligned.texts), expected.groups())
    return samples, options


def _tag_samples(predictions: object, truth: object, options: Options) -> _Samples:
    missing = options.pop("missing", "error")
    options = dict(read_options(options), missing=missing)
    if isinstance(options.get("threshold"), list | dict):
        raise InputError(
            f"an audit drops tags, so it takes one threshold: pass {option('threshold', 0.5)}"
        )
    own = {} if predictions is None else {_OWN: TagSample.read(predictions, truth, options)}
    kept = ("protocol", "ignore", "threshold", "only_labelled")
    options = {key: options[key] for key in kept if key in options} | {"graded": True}
    return TagSample.edge_cases(options.get("ignore")) | own, options


SAMPLES = {"captions": _caption_samples, "tags": _tag_samples}


def _coded(grades: np.ndarray, left_out: np.ndarray | bool, ignore: Any) -> np.ndarray:
    """A truth in which the first ignored value marks what is left out. If 0 does, -1 is false."""
    if ignore is not None:
        codes = np.ravel(ignore)
        false = -1 if 0 in codes else 0
        grades = np.where(left_out, codes[0], np.where(grades > 0, grades, false))
    return grades.astype(int) if (grades % 1 == 0).all() else grades


def fewest(items: list[_Item], fails: Callable[[list[_Item]], bool]) -> list[_Item]:
    """Drop ever shorter runs of items while the fault remains, keeping at least one."""
    size = len(items)
    while size > 1:
        size, start = (min(size, len(items)) + 1) // 2, 0
        while start < len(items):
            kept = items[:start] + items[start + size :]
            if kept and fails(kept):
                items = kept
            else:
                start += size
    return items
