import re
import shutil
import sys
from dataclasses import replace

import pytest

from annoeval.captions.meteor import score as meteor
from annoeval.captions.metrics import bleu, cider
from annoeval.captions.registry import PROFILES
from annoeval.parity import conformance, published
from annoeval.parity.published import DISCREPANCY, FAILED, NOT_RUN, PASSED
from annoeval.tags import protocols, ranking
from tests.conftest import ROOT


@pytest.fixture
def small_mirror(data, tmp_path):
    return shutil.copytree(data / "captions" / "nlg-eval", tmp_path / "mirror")


@pytest.mark.usefixtures("nltk_data")
def test_every_case_passes_and_the_manual_shows_it(cli, data):
    run = cli("conformance", "--mirror", data, "--require-all", "--markdown")
    assert run.status == 0, run.out + run.err
    page = (ROOT / "docs" / "parity-table.md").read_text(encoding="utf-8")
    table = re.search(r"<!-- conformance -->\n\n(.*)\n<!-- end -->", page, re.DOTALL)[1]
    assert table == run.out, "run `python conformance/parity_page.py`"
    assert re.findall(rf"(\S+) +\| (\S+) +\| (\S+) +\|.*\| {DISCREPANCY}", run.out) == [
        ("coco-puret", "BLEU-3", "52.0"),
        ("opera-llava-1.5-greedy", "CHAIRi", "14.7"),
    ]


def test_every_file_is_pinned_to_a_commit():
    for suite in published.suites():
        for file in suite.files.values():
            assert re.fullmatch(r"https://.+/[0-9a-f]{40}/.+", file.url)
            assert re.fullmatch("[0-9a-f]{64}", file.sha256)


def test_a_run_in_which_nothing_ran_fails(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOEVAL_CACHE", str(tmp_path))
    run = cli("conformance", "--json")
    assert run.status == 1
    assert {(row["verdict"], row["ours"]) for row in run.json()["figures"]} == {(NOT_RUN, "")}


def test_a_missing_case_fails_only_if_all_are_required(cli, small_mirror):
    words = "conformance", "nlg-eval", "e2e", "--mirror", small_mirror
    run = cli(*words)
    assert (run.status, cli(*words, "--require-all").status) == (0, 1)
    assert "passed: 7, discrepancy in the source: 0, failed: 0, not run: 3" in run.out
    assert "e2e-tgen is not run: no good copy of tgen.tsv" in run.err


def test_an_altered_input_is_not_used(small_mirror):
    path = small_mirror / "hyp.txt"
    path.write_bytes(path.read_bytes().upper())
    assert {row.verdict for row in conformance("nlg-eval", mirror=small_mirror)} == {NOT_RUN}


def test_a_missing_library_is_not_a_pass(data, monkeypatch):
    monkeypatch.setattr(published, "find_spec", lambda name: None)
    assert {row.verdict for row in conformance("flickr8k", mirror=data)} == {NOT_RUN}


def test_an_unknown_case_is_an_error(cli):
    run = cli("conformance", "nothing")
    assert (run.status, "coco-puret" in run.err) == (2, True)


def constant(module, name, value):
    return lambda patch: patch.setattr(module, name, value)


COCO = PROFILES["coco"].metrics


def cider_scale(patch):
    patch.setattr(cider, "SCALE", 9.99)
    patch.setattr("annoeval.kernel._INTERPRET", True)


def one_deeper(patch, slots=ranking.slots_within):
    for name, module in list(sys.modules.items()):
        if name.startswith("annoeval.tags.") and hasattr(module, "slots_within"):
            patch.setattr(module, "slots_within", lambda k, *rest: slots(k and k + 1, *rest))


def late_discount(*arguments, ndcg=ranking.ndcg):
    return ndcg(*arguments[:-1], replace(arguments[-1], discount="late"))


def second_hit(groups, metric, first_hit=ranking.first_hit):
    return first_hit(groups._replace(above=groups.above + 5), metric)


def other_ties(patch):
    rules = replace(protocols.PROTOCOLS["annotation"], ties="trec")
    patch.setitem(protocols.PROTOCOLS, "annotation", rules)


BLEU = "BLEU-1 BLEU-2 BLEU-3 BLEU-4"
MUTATIONS = {
    "BLEU's denominator": (constant(bleu, "SMALL", 1e-3), "nlg-eval", BLEU),
    "BLEU's numerator": (constant(bleu, "TINY", 0), "flickr8k", "BLEU-4"),
    "METEOR's alpha": (constant(meteor, "ALPHA", 0.86), "nlg-eval", "METEOR"),
    "METEOR's beta": (constant(meteor, "BETA", 0.21), "nlg-eval", "METEOR"),
    "METEOR's gamma": (constant(meteor, "GAMMA", 0.61), "nlg-eval", "METEOR"),
    "METEOR's delta": (constant(meteor, "DELTA", 0.76), "nlg-eval", "METEOR"),
    "METEOR's stems": (constant(meteor, "WEIGHTS", (1, 0.7, 0.8, 0.6)), "e2e", "METEOR"),
    "METEOR's synonyms": (constant(meteor, "WEIGHTS", (1, 0.6, 0.9, 0.6)), "e2e", "METEOR"),
    "METEOR's paraphrases": (constant(meteor, "WEIGHTS", (1, 0.6, 0.8, 0.7)), "e2e", "METEOR"),
    "ROUGE-L's beta": (constant(COCO["ROUGE-L"], "beta", 1.19), "nlg-eval", "ROUGE-L"),
    "CIDEr's sigma": (constant(COCO["CIDEr"], "sigma", 6.001), "thumb-up-down", "CIDEr"),
    "CIDEr's order": (constant(COCO["CIDEr"], "order", 3), "nlg-eval", "CIDEr"),
    "CIDEr's scale": (cider_scale, "nlg-eval", "CIDEr"),
    "the counting cut-off": (one_deeper, "mirflickr", "P R F1"),
    "MAP's cut-off": (one_deeper, "trec", "map_cut_10"),
    "NDCG's discount": (constant(ranking, "ndcg", late_discount), "trec", "ndcg ndcg_cut_10"),
    "the first hit": (constant(ranking, "first_hit", second_hit), "trec", "recip_rank success_10"),
    "the tie rule": (other_ties, "mirflickr", "P"),
}


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_broken_constant_turns_a_case_red(name, cli, data, monkeypatch):
    mutate, case, scores = MUTATIONS[name]
    # This run also loads the kernels, so that none is compiled with a broken constant.
    assert {row.verdict for row in conformance(case, mirror=data)} == {PASSED}
    mutate(monkeypatch)
    run = cli("conformance", case, "--mirror", data, "--json")
    red = {row["score"] for row in run.json()["figures"] if row["verdict"] == FAILED}
    assert (run.status, set(scores.split()) - red) == (1, set())


def test_a_discrepancy_still_holds_us_to_the_toolkit(data, monkeypatch):
    monkeypatch.setattr(bleu, "TINY", 100)
    rows = conformance("coco-puret", mirror=data)
    assert [row.verdict for row in rows if row.score == "BLEU-3"] == [FAILED]
