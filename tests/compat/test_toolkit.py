"""Each adapter beside the installed toolkit: values, types and printed output."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap import eval as toolkit
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider import cider_scorer
from pycocoevalcap.rouge.rouge import my_lcs
from pycocoevalcap.tokenizer import ptbtokenizer
from pycocotools.coco import COCO

from annoeval import InputError
from annoeval.compat import evaluator, meshed_memory, scorers, tokenizer

EXAMPLES = Path(__file__).parents[2] / "examples"
GTS = {2: ["a dog runs", "the dog"], 1: ["a cat sits on it"], 3: ["a bird", "", "birds fly"]}
RES = {1: ["a cat"], 3: ["a bird"], 2: ["a dog a"]}

TEXT = st.lists(st.sampled_from(["a", "b", "C.", "", "1\xa02", "\t"]), max_size=7).map(" ".join)
CORPUS = st.lists(st.tuples(TEXT, st.lists(TEXT, min_size=1, max_size=3)), min_size=1, max_size=4)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()))
    elif isinstance(theirs, list | tuple | np.ndarray):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-12, abs=0)
    else:
        assert ours == theirs


@given(CORPUS)
def test_scorers_agree_on_untokenized_text(corpus):
    gts = {image: group for image, (_, group) in enumerate(corpus)}
    gts[0] = [*gts[0], "a"]  # The toolkit's CIDEr fails without any word.
    res = {image: [text] for image, (text, _) in reversed(list(enumerate(corpus)))}
    for name, options in [("Bleu", {"n": 3}), ("Rouge", {}), ("Cider", {"n": 5, "sigma": 2})]:
        ours, theirs = (getattr(module, name)(**options) for module in (evaluator, toolkit))
        assert_same(ours.compute_score(gts, res), theirs.compute_score(gts, res))
        assert ours.method() == theirs.method()


@pytest.mark.parametrize("verbose", [0, 1, 2])
@pytest.mark.parametrize(("gts", "res"), [(GTS, RES), ({}, {})])
def test_bleu_prints_the_same(capsys, monkeypatch, gts, res, verbose):
    monkeypatch.setitem(scorers.Bleu.toolkit_globals, "BleuScorer", BleuScorer)
    seen = [
        (module.Bleu().compute_score(gts, res, verbose=verbose), capsys.readouterr().out)
        for module in (evaluator, toolkit)
    ]
    assert_same(*seen)


def test_rouge_details():
    ours, theirs = scorers.Rouge(), toolkit.Rouge()
    ours.beta = theirs.beta = 2
    assert_same(ours.calc_score(["a dog"], GTS[2]), theirs.calc_score(["a dog"], GTS[2]))
    assert_same(scorers.my_lcs(list("abcab"), list("bab")), my_lcs(list("abcab"), list("bab")))


@pytest.mark.parametrize("name", ["Bleu", "Rouge", "Cider", "Meteor"])
@pytest.mark.parametrize(
    ("gts", "res"),
    [(GTS, {1: ["a"]}), ({1: []}, {1: ["a"]}), ({1: ["a"]}, {1: "a"}), ({1: ["a"]}, {1: [None]})],
)
def test_bad_input_is_an_assertion_with_a_message(name, gts, res):
    with pytest.raises(AssertionError, match=r"\w") as caught:
        getattr(evaluator, name)().compute_score(gts, res)
    assert isinstance(caught.value, InputError)


class FakeSpice:
    def method(self):
        return "SPICE"

    def compute_score(self, gts, res):
        return 0.5, [{"All": {"f": 0.5}} for _ in gts]


@pytest.fixture
def coco():
    references = COCO(EXAMPLES / "references.json")
    references.dataset["info"] = {}
    return references, references.loadRes(json.loads((EXAMPLES / "predictions.json").read_text()))


def test_the_java_parts_agree(java, coco, capsys, monkeypatch):
    """One test, as the jar takes seconds to start."""
    meteor = toolkit.Meteor()
    monkeypatch.setattr(toolkit, "Meteor", lambda: meteor)
    monkeypatch.setattr(toolkit, "Spice", FakeSpice)
    monkeypatch.setitem(evaluator.COCOEvalCap.toolkit_globals, "Spice", FakeSpice)
    monkeypatch.setenv("ANNOEVAL_SPICE", "1")
    odd = {1: [{"caption": "1 1/2 (Dogs)\nrun."}, {"caption": "."}], 2: [], 0: [{"caption": ""}]}

    def use(module):
        capsys.readouterr()
        run = module.COCOEvalCap(*coco)
        run.params["image_id"] = run.params["image_id"][:0:-1]
        run.evaluate()
        yield run.eval, run.imgToEval, run.evalImgs, capsys.readouterr().out
        yield module.PTBTokenizer().tokenize(odd)
        scorer = module.Meteor()
        yield scorer.compute_score(GTS | {4: ["A  Dog's toy."]}, RES | {4: [" the dog,  toys"]})
        yield [scorer._stat(text, GTS[2]) for text in ("the dog", "dogs run", "x")]

    assert_same(list(use(evaluator)), list(use(toolkit)))
    assert tokenizer.PUNCTUATIONS == ptbtokenizer.PUNCTUATIONS


def test_spice_is_left_out_with_one_note(coco, capsys):
    evaluator._note_no_spice.cache_clear()
    capsys.readouterr()
    run = evaluator.COCOEvalCap(*coco, "corpus")
    run.evaluate(verbose=False)
    run.evaluate(verbose=False)
    out, err = capsys.readouterr()
    assert (out, err.count("leaves out SPICE")) == ("", 1)
    assert list(run.eval) == [*(f"Bleu_{n}" for n in range(1, 5)), "METEOR", "ROUGE_L", "CIDEr"]


def test_meshed_memorys_variants():
    expected = toolkit.Cider().compute_score(GTS, RES)
    assert_same(meshed_memory.Cider(GTS).compute_score({0: GTS[1]}, {0: RES[1]})[0], expected[1][1])
    tokenize = meshed_memory.PTBTokenizer.tokenize
    assert tokenize({5: "A dog."}) == {5: ["a dog"]}
    assert tokenize(["A dog.", "Cats!"]) == {0: ["a dog"], 1: ["cats"]}
    assert (
        tokenize([["A dog.", "Cats!"]])
        == tokenize({0: ["A dog", "cats"]})
        == {0: ["a dog", "cats"]}
    )


def test_meshed_memorys_table_is_the_callers_to_change():
    theirs = cider_scorer.CiderScorer()
    for image in GTS:
        theirs += (RES[image][0], GTS[image])
    theirs.compute_doc_freq()
    ours = meshed_memory.Cider(GTS)
    assert (str(ours), ours.doc_frequency) == ("CIDEr", theirs.document_frequency)
    ours.doc_frequency["dog",] = theirs.document_frequency["dog",] = 9
    assert_same(list(ours.compute_score(GTS, RES)[1]), theirs.compute_cider())


@pytest.mark.parametrize("name", ["Bleu", "Rouge", "Cider"])
def test_our_tokenizers_lines_score_as_text_does_also_once_edited(name):
    captions = {1: ["Add 1 1/2 cups.", ".", "A cup"], 2: ["", "Two (big) dogs run"], 3: ["Dogs!"]}
    gts = meshed_memory.PTBTokenizer.tokenize(captions)
    res = meshed_memory.PTBTokenizer.tokenize({1: "1 1/2 cups", 2: "?", 3: "two dogs"})
    for _ in range(2):
        ours, theirs = (getattr(module, name)() for module in (evaluator, toolkit))
        assert_same(ours.compute_score(gts, res), theirs.compute_score(gts, res))
        gts[3][0], res[2][0] = "two dogs", "dogs run"


@pytest.mark.parametrize("ours", ["gts", "res"])
def test_an_empty_line_of_our_tokenizer_matches_one_from_elsewhere(ours):
    sides = {"gts": {1: ["", "a dog"], 2: ["a cat"]}, "res": {1: [""], 2: ["cat"]}}
    sides[ours] = tokenizer.tokenized(sides[ours], tokenizer.PUNCTUATIONS)
    assert_same(scorers.Rouge().compute_score(**sides), toolkit.Rouge().compute_score(**sides))
