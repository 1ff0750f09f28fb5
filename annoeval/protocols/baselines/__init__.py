"""Simple methods to measure against. None is given more of the test split than its ids."""

from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from annoeval.backports import Unpack
from annoeval.errors import InputError, option_name
from annoeval.io.choices import Choices
from annoeval.options import ReadingOptions, TagOptions
from annoeval.sources import MatrixSource, References, TagSource

if TYPE_CHECKING:
    from annoeval.protocols.personal import PostRecord
    from annoeval.records import ImageId, TagMatrix

TaskName = Literal["tags", "captions", "personal"]
Method = Literal["popular", "neighbours", "sparse", "cooccurrence", "low-rank", "pitf"]
METHODS: dict[TaskName, tuple[Method, ...]] = {
    "tags": ("popular", "neighbours", "sparse", "cooccurrence", "low-rank"),
    "captions": ("popular", "neighbours"),
    "personal": ("popular", "pitf"),
}


def predict_baseline(
    name: Method,
    train: TagSource | References | None = None,
    test: TagSource | References | None = None,
    *,
    task: TaskName = "tags",
    observed: TagSource | None = None,
    train_features: MatrixSource | None = None,
    test_features: MatrixSource | None = None,
    neighbours: int | None = None,
    rank: int | None = None,
    language: str | None = None,
    overall: bool = False,
    seed: int = 0,
    ignore: float | Collection[float] | None = None,
    graded: bool = False,
    **reading: Unpack[ReadingOptions],
) -> "TagMatrix | dict[ImageId, str] | list[str] | list[PostRecord]":
    """Predict with a simple method, to have a score to measure your own against.

    The method sees the test images' ids and features, and never their annotations. The baselines
    for tags need SciPy and scikit-learn.

    Args:
        name: "popular" predicts what is most frequent in training. "neighbours" copies from the
            most similar training images, and "sparse" from those that best rebuild the image's
            features. "cooccurrence" and "low-rank" complete the `observed` tags. "pitf" is the
            tensor factorisation of Rendle and Schmidt-Thieme (WSDM 2010).
        train: The training tags, captions or posts, or a split from `load_split`. Tag completion
            can do without.
        test: What to predict for: a list of image ids, or anything that `train` may be.
        task: "tags" (every method but "pitf"), "captions" ("popular" or "neighbours") or
            "personal" ("popular" or "pitf").
        observed: For tag completion, the tags that each test image is known to have. It takes the
            place of `test`.
        train_features: For "neighbours" and "sparse", a matrix with a row for each training image.
            Rows without ids are in the order of `train`.
        test_features: The same for the test images.
        neighbours: How many training images "neighbours" and "sparse" consider.
        rank: The number of factors of "low-rank" and "pitf".
        language: The language of the captions, such as "zh".
        overall: For "popular" on posts, take everyone's most frequent tags and not the user's own.
        seed: Seeds "low-rank" and "pitf".
        ignore: Values of the known tags that mark a label to leave out, such as -1.
        graded: Whether the known tags' numbers are grades, so that any above 0 is true.
        **reading: Options that say how to read the files, such as `fields` and `layout`.

    Returns:
        Predictions that the task's scorer takes: a matrix of scores with its ids and tags, a
        caption for each image, or a record with ten tags for each post.

    Example:
        >>> from annoeval import score_tags
        >>> train = {1: ["sky", "sea"], 2: ["sky"], 3: ["dog"]}
        >>> test = {4: ["sky"], 5: ["dog"]}
        >>> predictions = predict_baseline("popular", train, test)
        >>> score_tags(predictions, test, "P@1")["P@1"]
        0.5
    """
    from annoeval.protocols.baselines.inputs import BaselineInputs

    if name not in METHODS.get(task, ()):
        offered = "; ".join(f"{key}: {', '.join(names)}" for key, names in METHODS.items())
        raise InputError(f"there is no baseline {name!r} for {task}. There are, for {offered}")
    featured, completes = name in ("neighbours", "sparse"), name in ("cooccurrence", "low-rank")
    for keyword, value, used in [
        ("observed", observed, task == "tags"),
        ("ignore", ignore, task == "tags"),
        ("graded", graded or None, task == "tags"),
        ("train-features", train_features, featured),
        ("test-features", test_features, featured),
        ("neighbours", neighbours, featured),
        ("rank", rank, name in ("low-rank", "pitf")),
        ("language", language, task == "captions"),
        ("overall", overall or None, name == "popular"),
    ]:
        if value is not None and not used:
            raise InputError(f"{name} for {task} does not use {option_name(keyword)}")
    if seed < 0 or any(size is not None and not 0 < size <= 10_000 for size in (neighbours, rank)):
        raise InputError(
            f"{option_name('neighbours')} and {option_name('rank')} run from 1 to 10,000, and "
            f"{option_name('seed')} from 0"
        )
    if completes and observed is None:
        raise InputError(
            f"{name} completes an image's tags: give those it has with {option_name('observed')}"
        )
    if train is None and (featured or observed is None):
        raise InputError(f"{name} needs training data: give {option_name('train')}, or a data set")
    if test is None and observed is None:
        raise InputError(f"say what to predict for, with {option_name('test')} or a data set")
    given = BaselineInputs(
        method=name,
        train=train,
        test=test,
        observed=observed,
        features=(train_features, test_features),
        size=neighbours or rank,
        language=language,
        seed=seed,
        overall=overall,
        choices=Choices.of(reading, training=True, graded=graded or ignore is not None),
        labels=TagOptions(ignore=ignore, graded=graded),
    )
    return import_module(f"{__name__}.{task}").predict(given)
