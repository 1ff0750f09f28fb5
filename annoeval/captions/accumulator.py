"""The corpus score of predictions that arrive in batches, and on several ranks."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from annoeval.backports import Unpack
from annoeval.captions.decoded.common import as_list
from annoeval.captions.registry import Metrics
from annoeval.captions.scorer import CaptionScorer
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.io.captions import read_references
from annoeval.options import CaptionOptions
from annoeval.reading import listening
from annoeval.records import Captions, ImageId
from annoeval.result import Result
from annoeval.sources import Array, Missing, References


class CaptionAccumulator:
    """Collects an epoch's predictions batch by batch, and then scores them together.

    The result is the same whatever the order of the batches and however they are spread over
    ranks. The accumulator keeps the text until the end, because a caption's tokens can depend on
    the caption that follows it in the references' order.

    Args:
        references: Each image's references, in any form that `score_captions` takes.
        metrics: The scores to compute, as for `score_captions`.
        **options: The options of `score_captions`.

    Attributes:
        predictions: The captions so far, as a plain dict by image id. Send this to another rank.

    Example:
        >>> import annoeval
        >>> epoch = annoeval.CaptionAccumulator({1: ["A dog runs."], 2: ["A cat naps."]}, "ROUGE-L")
        >>> epoch.update([2], ["Two birds."])
        >>> epoch.update([1], ["A dog runs."])
        >>> epoch.compute()["ROUGE-L"]
        0.5
    """

    @listening()
    def __init__(
        self,
        references: References,
        metrics: Metrics | None = None,
        **options: Unpack[CaptionOptions],
    ) -> None:
        self._metrics = list(metrics) if isinstance(metrics, Iterator) else metrics
        self._options = options
        settings = Settings.choose(self._metrics, **options)  # Fail now, not after an epoch.
        settings.refuse_several("an accumulator keeps one caption for each image")
        choices = settings.choices
        # References without ids are named by their row numbers, as batches come in any order.
        self._references = replace(read_references(references, choices), positional=False)
        self.predictions: dict[ImageId, str] = {}

    def update(
        self, image_ids: Iterable[ImageId | Array] | Array | int, captions: Iterable[str]
    ) -> None:
        """Add a batch. An image may come again with the same caption, as samplers pad that way."""
        ids, texts = as_list(image_ids), as_list(captions)
        if len(ids) != len(texts):
            raise InputError(f"{len(ids):,} image ids for {len(texts):,} captions; give one each")
        batch: dict[ImageId, str] = {}
        for image, text in zip(ids, texts, strict=True):
            if not isinstance(image, int | str) or not isinstance(text, str):
                raise InputError(
                    f"image {image!r:.80}: expected an int or str as id and a str as caption, "
                    f"found the caption {text!r:.80}. Decode token ids first"
                )
            earlier = batch.setdefault(image, self.predictions.get(image, text))
            if earlier != text:
                raise InputError(
                    f"image {image!r} has two predictions, {earlier!r:.80} and {text!r:.80}. "
                    "Call reset() between epochs, and decode without sampling"
                )
        self.predictions.update(batch)

    def merge(self, *others: "CaptionAccumulator | Mapping[ImageId, str]") -> "CaptionAccumulator":
        """Add other accumulators, or their `predictions`, to this one, and return it."""
        for other in others:
            found = other.predictions if isinstance(other, CaptionAccumulator) else other
            self.update(list(found), list(found.values()))
        return self

    def compute(self, *, missing: Missing = "error") -> Result:
        """Score the predictions so far. `missing` is as for `score_captions`."""
        if not self.predictions:
            raise InputError("there are no predictions yet; call update() first")
        ordered = {image: [self.predictions[image]] for image in sorted(self.predictions, key=repr)}
        return self._scorer.score(Captions.from_dict(ordered, "the batches"), missing=missing)

    def reset(self) -> None:
        """Forget the predictions. The references stay prepared."""
        self.predictions = {}

    @cached_property
    def _scorer(self) -> CaptionScorer:
        return CaptionScorer(self._references, self._metrics, **self._options)

    def __getstate__(self) -> dict[str, object]:
        state = {name: value for name, value in vars(self).items() if name != "_scorer"}
        return state | {"predictions": dict(self.predictions)}
