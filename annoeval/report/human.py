"""The references' own score: each in turn stands in for a system."""

from dataclasses import replace
from itertools import compress

import numpy as np

from annoeval.backports import Unpack
from annoeval.captions.registry import Metrics
from annoeval.captions.scorer import PreparedReferences
from annoeval.captions.settings import Settings
from annoeval.captions.statistics import reference_digest, signature
from annoeval.errors import InputError, some
from annoeval.io.captions import read_references
from annoeval.options import CaptionOptions
from annoeval.reading import reports_inputs
from annoeval.records import Captions
from annoeval.result import Result
from annoeval.sources import References


@reports_inputs
def human_score(
    references: References,
    metrics: Metrics | None = None,
    **options: Unpack[CaptionOptions],
) -> Result:
    """Score the references against each other, for the "human" row of a table of results.

    Round k scores every image's k-th reference against its other references, and the result is the
    mean of the rounds. There are as many rounds as the median image has references. An image with
    fewer starts again from its first, and an image with only one is left out.

    Args:
        references: The reference captions, as for `score_captions`.
        metrics: The scores to compute, as for `score_captions`.
        **options: The keywords of `score_captions`.

    Returns:
        A `Result` with the mean scores. `details["rounds"]` lists the scores of each round.

    Example:
        >>> import annoeval
        >>> references = {1: ["A dog.", "A dog."], 2: ["A cat.", "Pets."]}
        >>> annoeval.human_score(references, "ROUGE-L").scores
        {'ROUGE-L': 0.5}
    """
    chosen = Settings.choose(metrics, **options)
    chosen.refuse_several("each round holds out one reference")
    captions = read_references(references, chosen.choices)
    notes = list(captions.notes)
    single = np.diff(captions.offsets) == 1
    if single.all():
        raise InputError(f"{captions.source}: no image has a second reference to score against")
    if single.any():
        ids = some(compress(captions.ids, single))
        notes.append(f"{single.sum():,} images have only one reference, and are left out: {ids}")
        captions = captions.take(np.flatnonzero(~single))
    turns = range(int(np.median(np.diff(captions.offsets))))
    rounds = [_round(captions, turn, chosen) for turn in turns]
    notes.append("each caption had one reference fewer than a system has, which lowers its score")
    first = rounds[0]
    signed = signature(chosen, "error", reference_digest(captions), captions.split, len(captions))
    return replace(
        first,
        scores={
            name: None if value is None else sum(r.scores[name] or 0 for r in rounds) / len(rounds)
            for name, value in first.scores.items()
        },
        signature=f"held-out:{len(rounds)}|{signed}",
        notes=tuple(dict.fromkeys([*notes, *first.notes])),
        details={"rounds": [each.scores for each in rounds]},
        image_scores={
            name: np.mean([each.image_scores[name] for each in rounds], 0) for name in first.scores
        },
    )


def _round(captions: Captions, turn: int, settings: Settings) -> Result:
    """An image that has run out of references starts again with its first."""
    steps = np.arange(len(captions) + 1)
    held = np.zeros(len(captions.texts), bool)
    held[captions.offsets[:-1] + turn % np.diff(captions.offsets)] = True
    candidates = replace(captions, texts=list(compress(captions.texts, held)), offsets=steps)
    others = replace(
        captions, texts=list(compress(captions.texts, ~held)), offsets=captions.offsets - steps
    )
    return PreparedReferences(others, settings).statistics(candidates, "error").result()
