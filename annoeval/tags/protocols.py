"""Protocols: the metrics, tie rule and empty rule of one community's scorer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from annoeval.errors import InputError, number_text, option
from annoeval.tags.names import GIVEN, TagMetric, has_own_kind, parse_metrics, split_names

Names = str | Iterable[str | TagMetric]
_CUT = re.compile(r"(?<=[@_])[0-9][0-9.]*$")


@dataclass(frozen=True)
class Protocol:
    name: str
    # The source's name for each metric, and ours. `{k}` stands for any cut-off, and `{t}` for the
    # threshold that suits the scores.
    metrics: dict[str, str]
    ties: str
    empty: str
    cuts: Sequence[int] = (5,)  # Those that the source reports.
    # For the signature. Raised whenever one of its scores changes for any input.
    revision: int = 1
    # The truth is as a qrels file: it lists grades, and an image without any is not scored.
    qrels: bool = False
    # Its systems need not score every tag, so a true tag without scores is just not retrieved.
    short_lists: bool = False
    # Tags that differ only in letter case stay different.
    exact_tags: bool = False
    # Ignored zeros are VOC's difficult cases, which leave only the rankings.
    difficult: bool = False

    def find(self, names: Names | None, threshold: float | str = GIVEN) -> list[TagMetric]:
        """The metrics for the source's names or ours. With None, those of the protocol."""
        if names is None:
            names = [name.format(k=k) for name in self.metrics for k in self.cuts]
        return parse_metrics(
            item if isinstance(item, TagMetric) else self._ours(item, threshold)
            for item in split_names(names)
        )

    def name_for(self, metric: TagMetric, threshold: float | str) -> str | None:
        """The source's name, if it has one."""
        for theirs, ours in self.metrics.items():
            if ours.format(k=metric.k, t=number_text(threshold)) == str(metric):
                return theirs.format(k=metric.k)
        return None

    def _ours(self, name: str, threshold: float | str) -> str:
        if formula := self._formula(name):
            return formula.format(k="".join(_CUT.findall(name)), t=threshold)
        if not has_own_kind(name):
            for key, other in PROTOCOLS.items():
                if other._formula(name):
                    raise InputError(
                        f"the metric {name!r} needs its protocol: pass {option('protocol', key)}"
                    )
        return name

    def _formula(self, name: str) -> str | None:
        """Letter case matters only in a name that is also ours: trec_eval's `map` is not MAP."""
        spelling = str if has_own_kind(name) else str.casefold
        formulas = {spelling(theirs): ours for theirs, ours in self.metrics.items()}
        return formulas.get(spelling(_CUT.sub("{k}", name)))


_ML_GCN = {
    "CP": "P(per=tag,over=padded,threshold={t})",
    "CR": "R(per=tag,threshold={t})",
    "CF1": "F1(per=tag,of=means,over=padded,threshold={t})",
    "OP": "P(per=all,over=padded,threshold={t})",
    "OR": "R(per=all,threshold={t})",
    "OF1": "F1(per=all,over=padded,threshold={t})",
}
_USUAL = ("P@{k}", "R@{k}", "F1@{k}", "NDCG@{k}", "MAP", "MAP(per=image)")
NO_PROTOCOL = Protocol("none", {name: name for name in _USUAL}, ties="expected", empty="skip")
_ALL = (
    Protocol(
        "annotation",
        {"P": "P(per=tag)@5", "R": "R(per=tag)@5", "F1": "F1(per=tag,of=means)@5", "N+": "N+@5"},
        ties="first",
        empty="zero",
    ),
    Protocol(
        "multilabel",
        {"mAP": "MAP"} | _ML_GCN | {name + "@{k}": ours + "@{k}" for name, ours in _ML_GCN.items()},
        ties="first",
        empty="skip",
        cuts=(3,),
        difficult=True,
    ),
    Protocol(
        "recommendation",
        {"F1@{k}": "F1(of=means)@{k}"},
        ties="first",
        empty="answered",
        cuts=range(1, 11),
        revision=2,
        short_lists=True,
    ),
    Protocol(
        "trec",
        {
            "map": "MAP(per=image)",
            "recip_rank": "MRR",
            "ndcg": "NDCG",
            "P_{k}": "P@{k}",
            "recall_{k}": "R@{k}",
            "map_cut_{k}": "MAP(per=image)@{k}",
            "ndcg_cut_{k}": "NDCG@{k}",
            "success_{k}": "hit@{k}",
        },
        ties="trec",
        empty="zero",
        cuts=(5, 10),
        qrels=True,
        short_lists=True,
        exact_tags=True,
    ),
    Protocol(
        "sklearn",
        {
            "AP-macro": "MAP",
            "AP-samples": "MAP(per=image)",
            "AP-micro": "MAP(per=all)",
            "LRAP": "MAP(per=image,empty=one)",
            "NDCG": "NDCG",
            "NDCG@{k}": "NDCG@{k}",
            "F1-macro": "F1(per=tag,threshold={t})",
            "F1-samples": "F1(threshold={t})",
            "F1-micro": "F1(per=all,threshold={t})",
        },
        ties="grouped",
        empty="zero",
    ),
)
PROTOCOLS = {protocol.name: protocol for protocol in _ALL}


def find_protocol(name: str | None) -> Protocol:
    if name is None:
        return NO_PROTOCOL
    if name not in PROTOCOLS:
        raise InputError(f"unknown protocol {name!r}; choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
