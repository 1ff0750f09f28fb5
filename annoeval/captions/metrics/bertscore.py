"""BERTScore (Zhang et al., 2020), as bert-score 0.3.13 gives it without IDF or rescaling.

Precision is the mean, over the candidate's tokens, of the best cosine with a reference token, and
recall is the converse. An image takes the best F, P and R over its references, each on its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from annoeval.backports import Self
from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.metric import CaptionMetric, mean_rows, mean_scores
from annoeval.errors import InputError, option

if TYPE_CHECKING:
    from torch import Tensor

    from annoeval.captions.checkpoint import Checkpoint

# The layers that the authors tuned, for the models that they name.
LAYERS = {
    "FacebookAI/roberta-large": 17,
    "FacebookAI/roberta-base": 10,
    "google-bert/bert-base-uncased": 9,
    "google-bert/bert-base-multilingual-cased": 9,
    "google-bert/bert-base-chinese": 8,
    "distilbert/distilbert-base-uncased": 5,
}
_FULL_NAMES = {name.partition("/")[2]: name for name in LAYERS}
_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta")


class Sentence(NamedTuple):
    vectors: np.ndarray  # Of length 1, for each token.
    counted: np.ndarray  # False for the start and end tokens, which can only be matched.
    was_cut: bool = False


_Prepared = tuple["Encoder", dict[str, Sentence]]  # With the references.


def bertscore(candidate: Sentence, reference: Sentence) -> tuple[float, float, float]:
    """F, precision and recall."""
    if not candidate.counted.any() or not reference.counted.any():
        return 0, 0, 0
    cosines = candidate.vectors @ reference.vectors.T
    precision = cosines.max(axis=1)[candidate.counted].mean(dtype=float)
    recall = cosines.max(axis=0)[reference.counted].mean(dtype=float)
    total = precision + recall
    return 2 * precision * recall / total if total else 0, precision, recall


class BertScore(CaptionMetric):
    names = ("BERTScore", "BERTScore-P", "BERTScore-R")
    options = ("bertscore_model", "bertscore_layer", "device", "language")

    bertscore_model: str | None = None
    bertscore_layer: int | None = None
    device: str | None = None
    language = "en"
    checkpoint: "Checkpoint"
    layer: int

    def configure(self, names: Sequence[str], options: Mapping[str, Any]) -> Self:
        from annoeval.captions.checkpoint import ROBERTA, find_checkpoint, require_extra

        metric = super().configure(names, options)
        metric.english_only = metric.bertscore_model is None
        if metric.english_only and metric.language != "en":
            model = (
                "bert-base-chinese" if metric.language == "zh" else "bert-base-multilingual-cased"
            )
            fix = option("bertscore-model", model)
            raise InputError(f"BERTScore's default model is for English; pass {fix}, or another")
        model = str(metric.bertscore_model or ROBERTA)
        model = _FULL_NAMES.get(model, model)
        layer = metric.bertscore_layer
        if layer is None:
            layer = LAYERS.get(model.partition("@")[0])
        if layer is None:
            raise InputError(
                f"BERTScore has no usual layer for {model}; name one, as in "
                f"{option('bertscore-layer', 17)} for a copy of roberta-large"
            )
        require_extra("BERTScore")
        metric.checkpoint, metric.layer = find_checkpoint(model, "bertscore-model"), layer
        return metric

    def signature(self) -> dict[str, str]:
        return {"bertscore": f"{self.checkpoint.label},L{self.layer}"}

    def prepare(self, corpus: Corpus) -> _Prepared:
        encoder = Encoder(self.checkpoint, self.layer, self.device)
        return encoder, encoder.encode([text for group in corpus.references for text in group])

    def statistics(self, batch: Batch, prepared: _Prepared) -> np.ndarray:
        """The number of captions that were cut, and then the rows of the three means."""
        encoder, known = prepared
        new = encoder.encode([text for text in batch.predictions if text not in known])
        rows = np.empty((len(batch), 4))
        for row, text, texts in zip(rows, batch.predictions, batch.references, strict=True):
            candidate = known.get(text) or new[text]
            references = [known[reference] for reference in texts]
            row[0] = sum(each.was_cut for each in (candidate, *references))
            row[1:] = np.max([bertscore(candidate, each) for each in references], axis=0)
        return mean_rows(*rows.T)

    def scores(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return mean_scores(self.names, rows[:, 1:])

    def notes(self, totals: np.ndarray) -> Iterator[str]:
        if cut := int(totals[0, 0]):
            yield f"BERTScore cut {cut:,} of the captions to the length that its model reads"


class Encoder:
    """A model's first `layer` layers."""

    def __init__(self, checkpoint: "Checkpoint", layer: int, device: str | None) -> None:
        from annoeval.captions import pretrained

        config = pretrained.load_config(checkpoint, _TYPES)
        if layer not in range(1, config.num_hidden_layers + 1):
            raise InputError(
                f"{option('bertscore-layer', layer)} must be from 1 to {config.num_hidden_layers}, "
                f"the layers of {checkpoint.name}"
            )
        config.num_hidden_layers = layer
        self.model = pretrained.Model(checkpoint, config, device)
        # The published scores spell the first word as any other, which for RoBERTa takes a space.
        self.prefix = " " if config.model_type == "roberta" else ""
        reserved = 2 if config.model_type.endswith("roberta") else 0  # Its positions start at 2.
        positions = config.max_position_embeddings - reserved
        self.limit = min(self.model.tokenizer.model_max_length, positions)

    def encode(self, texts: Sequence[str]) -> dict[str, Sentence]:
        spelt = {text: self.prefix + text.strip() if text.strip() else "" for text in texts}
        ends = self.model.tokenizer.cls_token_id, self.model.tokenizer.sep_token_id
        embedded = self.model.embed_texts(self._hidden_states, spelt, self.limit)
        return {
            text: Sentence(vectors, np.isin(ids, ends, invert=True), was_cut)
            for text, ids, vectors, was_cut in embedded
        }

    def _hidden_states(self, ids: "Tensor") -> "Tensor":
        return self.model.network(input_ids=ids, return_dict=True).last_hidden_state
