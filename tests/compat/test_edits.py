"""A project's edits count. Each test makes one kind of edit that real projects have."""

import json

import pytest

from annoeval.compat import imports, published

EVALUATE = """
import json, types
from pycocoevalcap.eval import COCOEvalCap
def side(text):
    return types.SimpleNamespace(imgToAnns={1: [{"caption": text}]}, getImgIds=lambda: [1])
run = COCOEvalCap(side("A dog runs far."), side("a dog runs far"))
run.evaluate()
print(json.dumps(run.eval))
"""


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


@pytest.fixture
def script(run, write):
    def script(code):
        done = run(write("script.py", code))
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1], done.stderr.splitlines()[-1]

    return script


def test_an_unedited_copy_is_replaced_whatever_its_line_endings(script, copy):
    for path in copy.rglob("*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    scores, line = script(EVALUATE)
    assert json.loads(scores)["CIDEr"] == 0
    assert line == "annoeval: replaced the modules bleu, cider, eval, meteor, ptbtokenizer, rouge"


def test_an_edited_scorer_counts_through_the_unedited_modules_above_it(script, copy):
    edit(copy / "cider" / "cider_scorer.py", "float(len(self.crefs))", "2.0")
    scores, line = script(EVALUATE)
    assert json.loads(scores)["CIDEr"] == pytest.approx(10)  # All four cosines are 1.
    assert line == (
        "annoeval: replaced the modules bleu, eval, meteor, ptbtokenizer, rouge; "
        "left alone the project's own cider"
    )


def test_an_evaluator_keeps_its_own_metrics(script, copy):
    edit(copy / "eval.py", '(Spice(), "SPICE")', '(Rouge(), "MINE")')
    scores, line = script(EVALUATE)
    assert json.loads(scores)["MINE"] == pytest.approx(1)
    assert line.endswith("left alone the project's own eval")


def test_an_edited_spice_is_run(script, copy):
    (copy / "spice" / "spice.py").write_text("""
class Spice:
    def method(self): return "SPICE"
    def compute_score(self, gts, res): return 0.25, [0.25]
""")
    assert json.loads(script(EVALUATE)[0])["SPICE"] == 0.25


def test_added_arguments_and_edited_java_wrappers_work_without_java(script, copy):
    edit(copy / "bleu" / "bleu.py", "verbose=1)", "verbose=1, score_option=None)")
    edit(copy / "meteor" / "meteor.py", "__init__(self)", "__init__(self, language)")
    edit(copy / "tokenizer" / "ptbtokenizer.py", ", '-lowerCase'", "")
    found, line = script("""
from pycocoevalcap.eval import Bleu, Meteor, PTBTokenizer
gts = PTBTokenizer().tokenize({1: [{"caption": "A (Dog)."}]})
Bleu().compute_score(gts, gts, score_option="average")
print(gts, Meteor(language="en").compute_score(gts, {1: ["a dog"]}))
""")
    assert found == "{1: ['A Dog']} (1.0, [1.0])"
    assert "stood in for Java's METEOR, tokenizer;" in line


def test_changes_made_at_run_time_count(script):
    found, _ = script("""
from pycocoevalcap.eval import Meteor, PTBTokenizer
from pycocoevalcap.tokenizer import ptbtokenizer
ptbtokenizer.PUNCTUATIONS = ["-lrb-", "."]
class Swapped(Meteor):
    def _stat(self, candidate, references):
        return super()._stat("a dog", references)
gts = PTBTokenizer().tokenize({1: [{"caption": "A dog! (."}]})
print(gts, Swapped().compute_score({1: ["a dog"]}, {1: ["birds"]}))
""")
    assert found == "{1: ['a dog !']} (1.0, [1.0])"


def test_scorers_patched_at_run_time_count(script):
    found, _ = script("""
from pycocoevalcap.bleu import bleu_scorer
from pycocoevalcap.cider.cider_scorer import CiderScorer
from pycocoevalcap.eval import Bleu, Cider, Rouge
from annoeval.compat.patches import is_patched
assert not is_patched(CiderScorer) and not is_patched(bleu_scorer.BleuScorer)
precook = bleu_scorer.precook
bleu_scorer.precook = lambda text, *more: precook(text.lower(), *more)
CiderScorer.compute_cider = lambda self: [3.0]
Rouge.calc_score = lambda self, candidate, refs: 0.25
pair = {1: ["a dog"]}, {1: ["A Dog"]}
bleu = round(Bleu(1).compute_score(*pair)[0][0], 6)
print(bleu, Cider().compute_score(*pair)[0], Rouge().compute_score(*pair)[0])
""")
    assert found == "1.0 3.0 0.25"


PATCHED = """
import functools
from unittest import mock
from pycocoevalcap.bleu import bleu, bleu_scorer
from pycocoevalcap.cider import cider, cider_scorer
from pycocoevalcap.rouge import rouge

precook, scores = cider_scorer.precook, []
lowering = functools.cache(lambda text, *more: precook(text.lower(), *more))
pair = {1: ["a dog runs", "dogs run"], 2: ["a cat sits"]}, {1: ["a Dog runs"], 2: ["a bird"]}
for scorer, *patch in [
    (rouge.Rouge, rouge, "my_lcs", lambda one, other: 1),
    (cider.Cider, cider_scorer, "precook", lowering),
    (cider.Cider, cider_scorer.CiderScorer, "compute_cider", mock.Mock(return_value=[1, 2])),
    (bleu.Bleu, bleu_scorer.BleuScorer, "_single_reflen", staticmethod(lambda *_: 9)),
]:
    with mock.patch.object(*patch):
        scores.append(scorer().compute_score(*pair)[0])
print([*map(float, scores[:3]), *scores[3]])
"""


def test_any_kind_of_patch_gives_what_the_toolkit_gives(script, python):
    theirs = json.loads(python("-c", PATCHED).stdout.splitlines()[-1])
    assert json.loads(script(PATCHED)[0]) == pytest.approx(theirs, rel=1e-12)


def test_a_patch_made_before_install_is_kept(python):
    code = """
from pycocoevalcap.eval import Cider, Rouge
Rouge.calc_score = lambda self, candidate, refs: 0.25
import annoeval.compat
annoeval.compat.install()
print(Rouge().compute_score({1: ["a"]}, {1: ["a"]})[0], Cider.__base__.__module__)
"""
    assert python("-c", code).stdout == "0.25 annoeval.compat.scorers\n"


def test_the_installed_toolkit_does_not_hide_a_copy_at_the_end_of_the_path(script, copy, tmp_path):
    (copy / "__init__.py").unlink()
    edit(copy / "cider" / "cider_scorer.py", "float(len(self.crefs))", "2.0")
    (tmp_path / "tools").mkdir()
    copy.rename(tmp_path / "tools" / copy.name)
    scores, _ = script(f"import sys; sys.path.append('tools'){EVALUATE}")
    assert json.loads(scores)["CIDEr"] == pytest.approx(10)


def test_a_meteor_process_of_the_callers_own_gives_the_scores(script):
    found, _ = script("""
import io, types
from pycocoevalcap.eval import Meteor
meteor = Meteor()
answers = io.BytesIO(b"its statistics\\n0.25\\n0.5\\n")
meteor.meteor_p = types.SimpleNamespace(stdin=io.BytesIO(), stdout=answers, kill=int, wait=int)
print(meteor.compute_score({1: ["a"]}, {1: ["b"]}), meteor.meteor_p.stdin.getvalue())
""")
    assert found == r"(0.5, [0.25]) b'SCORE ||| a ||| b\nEVAL ||| its statistics\n'"


def test_other_paraphrases_keep_meteor_the_projects_own(script, copy, write):
    write("pycocoevalcap/meteor/data/paraphrase-en.gz", "medical terms")
    _, line = script("import pycocoevalcap.meteor.meteor; print()")
    assert line == "annoeval: replaced nothing; left alone the project's own meteor"


def test_a_published_scorer_for_python_2_is_replaced(write, monkeypatch, toolkit_folder):
    name, source = "pycocoevalcap.bleu.bleu_scorer", "print 'Python 2'\n"
    folder = [str(write("bleu/bleu_scorer.py", source).parent)]
    assert imports._Published.find_spec(name, folder) is None
    monkeypatch.setitem(published._TYLIN, name, published._digest(source.encode()))
    origin = imports._Published.find_spec(name, folder).origin
    assert origin == str(toolkit_folder / "bleu" / "bleu_scorer.py")
