"""The toolkits' modules for which we have a stand-in."""

import os
from typing import NamedTuple

from annoeval.compat.published import METEOR_JAR, PARAPHRASES, TOKENIZER_JAR

SPICE = "pycocoevalcap.spice.spice"
SPICE_VARIABLE = "ANNOEVAL_SPICE"


class StandIn(NamedTuple):
    home: str  # our module
    names: tuple[str, ...]  # what it gives. `theirs=ours` renames.
    imports: tuple[str, ...] = ()  # what it takes from the toolkit's other modules, as they are
    hides: str | None = None  # a module that would no longer run, so must be unedited too
    archives: tuple[str, ...] = ()  # the same, for the files beside it


def _metric(home: str, name: str, scorer_module: str, scorer: str = "CiderScorer") -> StandIn:
    return StandIn(home, (name,), (f".{scorer_module}.{scorer}",), hides=scorer_module)


_TOKENIZER_NAMES = "PTBTokenizer", "PUNCTUATIONS", "STANFORD_CORENLP_3_4_1_JAR"
_IN_BOTH = ".tokenizer.ptbtokenizer.PTBTokenizer", ".cider.cider.Cider"
_IN_COCO = ".bleu.bleu.Bleu", ".meteor.meteor.Meteor", ".rouge.rouge.Rouge", ".spice.spice.Spice"

# Ours are faster, and take the place of any published version.
FASTER = {
    "pycocoevalcap.eval": StandIn(
        "evaluator", ("COCOEvalCap",), (*_IN_BOTH, *_IN_COCO), hides="spice.spice"
    ),
    "pycocoevalcap.tokenizer.ptbtokenizer": StandIn(
        "tokenizer", _TOKENIZER_NAMES, archives=(TOKENIZER_JAR,)
    ),
    "pycocoevalcap.bleu.bleu": _metric("scorers", "Bleu", "bleu_scorer", "BleuScorer"),
    "pycocoevalcap.meteor.meteor": StandIn(
        "meteor", ("Meteor", "METEOR_JAR"), archives=(METEOR_JAR, PARAPHRASES)
    ),
    "pycocoevalcap.rouge.rouge": StandIn("scorers", ("Rouge", "my_lcs")),
    "pycocoevalcap.cider.cider": _metric("scorers", "Cider", "cider_scorer"),
    SPICE: StandIn("scorers", ("Spice",)),
    "pyciderevalcap.tokenizer.ptbtokenizer": StandIn(
        "pycider", _TOKENIZER_NAMES, archives=(TOKENIZER_JAR,)
    ),
    "pyciderevalcap.cider.cider": _metric("pycider", "Cider", "cider_scorer"),
    "pyciderevalcap.ciderD.ciderD": _metric("pycider", "CiderD", "ciderD_scorer"),
}

# Callers reach into the scorers, so the rest run as they are. Only where one is absent, or is a
# published version for Python 2, do we supply ours, or the file of the installed pycocoevalcap.
SPARE = {
    "pyciderevalcap.eval": StandIn(
        "pycider", ("CIDErEvalCap",), (*_IN_BOTH, ".ciderD.ciderD.CiderD")
    ),
    "pyciderevalcap.cider.cider_scorer": StandIn("pycider_scorer", ("CiderScorer=PlainScorer",)),
    "pyciderevalcap.ciderD.ciderD_scorer": StandIn("pycider_scorer", ("CiderScorer",)),
}
BORROWED = ("pycocoevalcap.bleu.bleu_scorer", "pycocoevalcap.cider.cider_scorer")

STAND_INS = FASTER | SPARE
ALL = (*STAND_INS, *BORROWED)


def wants_spice() -> bool:
    return os.environ.get(SPICE_VARIABLE, "0") not in ("", "0")


def is_offered(name: str) -> bool:
    """Our SPICE needs an extra, so it replaces the toolkit's only on request."""
    return wants_spice() if name == SPICE else name in ALL
