"""Captions as training code holds them: text or token ids, with end tokens and padding."""

from annoeval.backports import Unpack
from annoeval.captions.decoded.common import SpecialTokens
from annoeval.captions.decoded.ids import IdReader, holds_ids
from annoeval.captions.decoded.text import TextReader
from annoeval.captions.registry import Metrics
from annoeval.captions.settings import Settings
from annoeval.errors import InputError
from annoeval.options import CaptionOptions


def reader_for(
    references: object, metrics: Metrics, special: SpecialTokens, **options: Unpack[CaptionOptions]
) -> IdReader | TextReader:
    if not holds_ids(references):
        return TextReader(Settings.choose(metrics, **options), special)
    options["tokenized"] = True
    settings = Settings.choose(metrics, **options)
    for name, metric in settings.metrics.items():
        if metric.english_only:
            raise InputError(f"{name} needs words, and the references are token ids; decode them")
    return IdReader(settings, special)
