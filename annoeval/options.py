"""Each task's options, declared once: as keywords, as flags and as the keys of a check file.

To add one, add its entry here. The command line lists them without loading NumPy.
"""

from collections.abc import Collection, Iterable, Mapping
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, Protocol, TypedDict, get_args

from annoeval.errors import some
from annoeval.sources import FilePath, References, TagProtocol

ProfileName = Literal["coco", "sacrebleu", "nltk", "rouge-score"]
Several = Literal["first", "mean", "best"]
# For `only_tags`, in place of a list: the tags of the predictions.
SCORED = "scored"
# The types of options whose flags may be repeated.
NUMBERS = float | list[float]
PAIRS = dict[str, str]


class IdfTable(Protocol):
    """What `build_idf` and `load_idf` return."""

    def check_tokenizer(self, tokenizer: str) -> None: ...


class Option(NamedTuple):
    help: str
    written: object = bool  # Its type in a check file. A bool is a switch on the command line.
    metavar: str | None = None
    choices: tuple[str | int, ...] | None = None
    words: tuple[str, ...] = ()  # Values that name no file.
    flag: str | None = None  # If it is not spelt as the keyword is.

    def names_file(self, value: object) -> bool:
        takes_file = any(word in (self.metavar or "") for word in ("FILE", "DIR"))
        return takes_file and isinstance(value, str | PathLike) and value not in self.words


# The keys of `fields`, each of which has a flag such as `--id-field`.
FIELDS = {
    "id": "names the image; `row` pairs rows by position",
    "prediction": "holds the predictions",
    "reference": "holds the references; list several with commas",
    "truth": "holds the true tags",
    "score": "holds the scores",
    "rank": "holds ranks or distances, where the lowest is the best",
    "grade": "holds the grades",
    "box": "holds the boxes",
    "user": "names the user",
    "time": "holds the time",
    "skip": "annoeval should not use; list several with commas",
}

_IMAGES = Option("the folder of the images, for metrics and the page", str, "DIR")


class ReadingOptions(TypedDict, total=False):
    """The keywords of every function that reads files."""

    fields: Annotated[Mapping[str, str] | None, Option("the field in each role", PAIRS)]
    layout: Annotated[str | None, Option("the layout of the input", str, "NAME")]
    reference_layout: Annotated[str | None, Option("the layout of the references", str, "NAME")]
    truth_layout: Annotated[str | None, Option("the layout of the truth", str, "NAME")]
    separator: Annotated[str | None, Option("what joins items in a cell, or `none`", str, "TEXT")]
    blank: Annotated[str | None, Option("what a table has for a blank, or `none`", str, "TEXT")]


class CaptionOptions(ReadingOptions, total=False):
    """The keywords of `score_captions`. One that is new here goes to the metrics that take it."""

    profile: Annotated[
        ProfileName | None,
        Option(
            "whose numbers to give (default: coco, as in captioning papers)",
            str,
            choices=get_args(ProfileName),
        ),
    ]
    idf: Annotated[
        FilePath | IdfTable | None,
        Option("CIDEr's document frequencies, from `annoeval idf`", str, "FILE"),
    ]
    language: Annotated[str | None, Option("such as de, zh or ja (default: en)", str, "CODE")]
    tokenized: Annotated[bool, Option("the text is tokens already: split it at spaces")]
    markers: Annotated[
        Literal["strip", "keep"] | None,
        Option(
            "whether to strip or keep a decoder's markers, such as </s>",
            str,
            choices=("strip", "keep"),
        ),
    ]
    several: Annotated[
        Several | None,
        Option(
            "read several captions for each image, and score the first, their mean or the best",
            str,
            choices=get_args(Several),
        ),
    ]
    train: Annotated[References | None, Option("the training captions, for `novel`", str, "FILE")]
    images: Annotated[FilePath | None, _IMAGES]
    chair_truth: Annotated[
        FilePath | None,
        Option(
            "CHAIR's truth: COCO's, as `wordnet` (default) or `pattern`, or your images' objects",
            str,
            "NAME_OR_FILE",
            words=("wordnet", "pattern"),
        ),
    ]
    bertscore_model: Annotated[
        FilePath | None,
        Option("a name on Hugging Face, or a folder (default: roberta-large)", str, "MODEL"),
    ]
    bertscore_layer: Annotated[
        int | None, Option("the layer that BERTScore reads (default: the model's usual)", int, "N")
    ]
    clip_model: Annotated[
        FilePath | None,
        Option("a name on Hugging Face, or a folder (default: OpenAI's ViT-B/32)", str, "MODEL"),
    ]
    device: Annotated[
        str | None, Option("where models run (default: cuda if present, else cpu)", str, "NAME")
    ]
    metric_options: Annotated[
        Mapping[str, str] | None,
        Option(
            "an option of another package's metric; repeat it for more",
            PAIRS,
            "NAME=VALUE",
            flag="metric-option",
        ),
    ]


class TagOptions(ReadingOptions, total=False):
    """The keywords of `score_tags`. None or False means that an option is not given."""

    protocol: Annotated[
        TagProtocol | None,
        Option("annotation, multilabel, recommendation, trec or sklearn", str, "NAME"),
    ]
    tags: Annotated[
        FilePath | Collection[str | int] | None,
        Option("a matrix's columns, one tag on each line", str, "FILE"),
    ]
    first_tag: Annotated[
        Literal[0, 1] | None,
        Option("the tag number of a matrix's first column", int, choices=(0, 1)),
    ]
    images: Annotated[FilePath | Collection[str | int] | None, _IMAGES]
    transpose: Annotated[bool, Option("the predictions have a row for each tag")]
    ignore: Annotated[
        float | Collection[float] | None,
        Option(
            "leave out the labels with this value, such as -1 or 255; repeat it for more",
            NUMBERS,
            "VALUE",
        ),
    ]
    unlisted: Annotated[
        Literal["negative", "ignore"] | None,
        Option(
            "how to count a tag that the truth does not list for an image",
            str,
            choices=("negative", "ignore"),
        ),
    ]
    graded: Annotated[bool, Option("the truth's numbers are grades, and any above 0 is true")]
    threshold: Annotated[
        float | FilePath | Mapping[str, float] | Mapping[int, float] | Collection[float] | None,
        Option(
            "the lowest score that is a prediction: one number, or one for each tag",
            float | str,
            "NUMBER_OR_FILE",
        ),
    ]
    only_tags: Annotated[
        FilePath | Collection[str | int] | None,
        Option(
            f"score only these tags, one on each line; or `{SCORED}` for those of the predictions",
            str | list[str | int],
            "FILE",
            words=(SCORED,),
        ),
    ]
    only_labelled: Annotated[bool, Option("score only the images that have a true tag")]


def _declared(keywords: type, without: Collection[str] = ()) -> dict[str, Option]:
    hints = keywords.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in hints if name not in without}


READING_OPTIONS = _declared(ReadingOptions)
CAPTION_OPTIONS = _declared(CaptionOptions, without=READING_OPTIONS)
TAG_OPTIONS = _declared(TagOptions, without=READING_OPTIONS)
OPTIONS = READING_OPTIONS | CAPTION_OPTIONS | TAG_OPTIONS


def refuse_unknown(keywords: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in keywords if name not in known]:
        raise TypeError(f"unexpected keyword argument {some(unknown)}")


def that_are_set(options: Mapping[str, object]) -> dict[str, Any]:
    """None and False stand for an option that was left out, but 0 does not."""
    return {name: each for name, each in options.items() if each is not None and each is not False}


def option_files(options: Mapping[str, Any]) -> dict[str, FilePath]:
    """Those of the options that name an input file or folder."""
    return {
        name: options[name]
        for name, option in OPTIONS.items()
        if option.names_file(options.get(name))
    }
