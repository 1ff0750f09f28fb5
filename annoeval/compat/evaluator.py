"""`pycocoevalcap.eval`"""

# ruff: noqa: T201 - a drop-in prints what the toolkit prints

import io
import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, redirect_stdout
from functools import cache
from typing import Any

from annoeval.compat.inputs import Refused
from annoeval.compat.meteor import Meteor
from annoeval.compat.modules import SPICE_VARIABLE, wants_spice
from annoeval.compat.scorers import Bleu, Cider, Rouge, Spice
from annoeval.compat.tokenizer import PTBTokenizer
from annoeval.store.memory import paused_gc


class COCOEvalCap:
    toolkit_globals: Mapping[str, Any] = {
        part.__name__: part for part in (PTBTokenizer, Bleu, Meteor, Rouge, Cider, Spice)
    }

    def __init__(self, coco: Any, cocoRes: Any, df: str = "corpus") -> None:
        if df != "corpus":  # Oscar's copy has this argument.
            raise Refused(f"COCOEvalCap takes only 'corpus'; for the table {df!r}, use CiderD")
        self.coco, self.cocoRes = coco, cocoRes
        self.params = {"image_id": coco.getImgIds()}
        self.eval: dict[str, Any] = {}
        self.imgToEval: dict[Any, dict[str, Any]] = {}
        self.evalImgs: list[dict[str, Any]] = []

    def evaluate(self, verbose: bool = True) -> None:
        with nullcontext() if verbose else redirect_stdout(io.StringIO()):
            self._evaluate()

    @paused_gc()
    def _evaluate(self) -> None:
        parts = self.toolkit_globals  # Any of these may be a project's own.
        print("tokenization...")
        tokenizer = parts["PTBTokenizer"]()
        gts, res = (
            tokenizer.tokenize({i: side.imgToAnns[i] for i in self.params["image_id"]})
            for side in (self.coco, self.cocoRes)
        )
        print("setting up scorers...")
        scorers = {
            "Bleu": parts["Bleu"](4),
            "METEOR": parts["Meteor"](),
            "ROUGE_L": parts["Rouge"](),
            "CIDEr": parts["Cider"](),
        }
        if wants_spice():
            scorers["SPICE"] = parts["Spice"]()
        else:
            _note_no_spice()
        for name, scorer in scorers.items():
            print(f"computing {scorer.method()} score...")
            if name == "Bleu":
                totals, each = scorer.compute_score(gts, res)
                found = {f"Bleu_{n + 1}": (totals[n], each[n]) for n in range(4)}
            else:
                found = {name: scorer.compute_score(gts, res)}
            for key, (total, scores) in found.items():
                self.setEval(total, key)
                self.setImgToEvalImgs(scores, gts.keys(), key)
                print(f"{key}: {total:.3f}")
        self.setEvalImgs()

    def setEval(self, score: Any, method: str) -> None:
        self.eval[method] = score

    def setImgToEvalImgs(self, scores: Iterable[Any], imgIds: Iterable[Any], method: str) -> None:
        for image, score in zip(imgIds, scores, strict=False):
            self.imgToEval.setdefault(image, {"image_id": image})[method] = score

    def setEvalImgs(self) -> None:
        self.evalImgs = list(self.imgToEval.values())


@cache
def _note_no_spice() -> None:
    note = f"note: annoeval leaves out SPICE; {SPICE_VARIABLE}=1 adds it, and needs Java"
    print(note, file=sys.stderr)
