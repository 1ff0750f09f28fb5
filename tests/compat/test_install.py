"""`install` changes a whole process, so each case is a script."""

import pytest

INSTALL = "import annoeval.compat; annoeval.compat.install()\n"


def test_every_listed_name_imports_and_the_rest_stays_real(python):
    code = """
import importlib, pathlib, pickle
for name in filter(annoeval.compat.modules.is_offered, annoeval.compat.modules.ALL):
    importlib.import_module(name)
    importlib.import_module("coco_caption." + name)
from pycocoevalcap.eval import *
from pycocoevalcap.tokenizer import ptbtokenizer
from coco_caption.pycocoevalcap.bleu.bleu_scorer import BleuScorer, precook, cook_refs, cook_test
from coco_caption.pycocoevalcap.cider.cider import CiderScorer
assert Spice.__module__ == "pycocoevalcap.spice.spice"
folder = pathlib.Path(ptbtokenizer.__file__).parent
assert (folder / ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR).exists()
tokenizer = pickle.loads(pickle.dumps(PTBTokenizer(verbose=False)))
meteor = Meteor()
print(meteor.compute_score(tokenizer.tokenize({1: [{"caption": "A dog."}]}), {1: ["a dog"]}))
with meteor.lock:
    meteor.meteor_p.stdin.close(), meteor.meteor_p.kill(), meteor.meteor_p.wait()
"""
    done = python("-c", INSTALL + INSTALL + code)
    assert (done.stdout, done.stderr) == ("(1.0, [1.0])\n", "")


def test_names_imported_before_are_replaced_unless_edited(python, copy):
    with (copy / "rouge" / "rouge.py").open("a") as file:
        file.write("\nEDITED = True\n")
    code = f"""
import pycocoevalcap.eval as module
from pycocoevalcap.meteor.meteor import Meteor as Renamed
{INSTALL}
print(Renamed.__module__, module.Bleu.method.__module__, module.Rouge.__module__)
"""
    expected = ["annoeval.compat.meteor", "annoeval.compat.scorers", "pycocoevalcap.rouge.rouge"]
    assert python("-c", code).stdout.split() == expected


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_inherit_it(python, write, method):
    code = f"""
import multiprocessing
def home():
    from pycocoevalcap.rouge.rouge import Rouge
    return Rouge.calc_score.__module__
if __name__ == "__main__":
    {INSTALL}
    with multiprocessing.get_context({method!r}).Pool(1) as pool:
        print(pool.apply(home))
"""
    assert python(write("script.py", code)).stdout == "annoeval.compat.scorers\n"


def test_it_stands_in_for_java_too(python, copy):
    with (copy / "meteor" / "meteor.py").open("a") as file:
        file.write("\nEDITED = True\n")
    code = """
from pycocoevalcap.meteor.meteor import EDITED, Meteor
print(Meteor().compute_score({1: ["a dog"]}, {1: ["a dog"]}))
"""
    assert python("-c", INSTALL + code).stdout == "(1.0, [1.0])\n"
