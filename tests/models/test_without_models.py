"""What needs no torch: the formulas, and the messages that come before a model is loaded."""

import subprocess
import sys

import numpy as np
import pytest

from annoeval.captions import checkpoint
from annoeval.captions.metrics.bertscore import Sentence, bertscore
from annoeval.captions.metrics.clipscore import Caption, clipscore
from annoeval.errors import InputError
from annoeval.parity import conformance
from annoeval.parity.published import NOT_RUN
from tests.conftest import ROOT

EXAMPLE = "captions", ROOT / "examples/predictions.json", "-r", ROOT / "examples/references.json"


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(checkpoint, "find_spec", lambda name: None)


def test_bertscore_by_hand():
    # The candidate's word best matches the start token. The reference's words get 0.6 and 0.8.
    candidate = Sentence(np.array([[1, 0], [0, 1]]), np.array([False, True]))
    vectors = np.array([[0, 1], [0.6, -0.8], [0.6, 0.8]])
    reference = Sentence(vectors, np.array([False, True, True]))
    assert bertscore(candidate, reference) == pytest.approx((1.4 / 1.7, 1, 0.7))
    empty = Sentence(np.array([[1, 0]]), np.array([False]))
    assert bertscore(empty, reference) == bertscore(candidate, empty) == (0, 0, 0)


def test_clipscore_by_hand():
    candidate = Caption(np.array([0.6, 0.8]))
    references = [Caption(np.array([1, 0])), Caption(np.array([0, 1]))]
    assert clipscore(np.array([1, 0]), candidate, references) == pytest.approx((1.5, 2.4 / 2.3))
    assert clipscore(np.array([-1, 0]), candidate, references) == (0, 0)


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["BERTScore"], "`pip install '.[models]'`"),
        (["RefCLIPScore"], "`pip install '.[models]'`"),
        (["BERTScore", "--language", "de"], "`--bertscore-model bert-base-multilingual-cased`"),
        (["BERTScore", "--bertscore-model", "my/model"], "`--bertscore-layer 17`"),
    ],
)
def test_a_refusal_holds_its_fix(cli, no_extra, words, fix):
    run = cli(*EXAMPLE, "--metrics", *words)
    assert (run.status, fix in run.err) == (2, True), run.err


def test_an_old_transformers_is_refused(cli, monkeypatch):
    monkeypatch.setattr(checkpoint, "find_spec", lambda name: True)
    monkeypatch.setattr(checkpoint, "version", lambda name: "4.9.2")
    assert "4.57 or later, not 4.9.2: install the" in cli(*EXAMPLE, "--metrics", "BERTScore").err


def test_cases_without_their_model_are_not_run(data, no_extra):
    rows = conformance(["bertscore", "clipscore"], mirror=data)
    assert {(row.verdict, ".[models]" in row.note) for row in rows} == {(NOT_RUN, True)}


def test_a_folder_is_named_by_its_bytes_and_needs_safetensors(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").write_text("a pickle")
    with pytest.raises(InputError, match="pickled weights are never loaded"):
        checkpoint.find_checkpoint(str(tmp_path), "clip-model")
    labels = []
    for weights in "one", "two", "one":
        (tmp_path / "model.safetensors").write_text(weights)
        labels.append(checkpoint.find_checkpoint(str(tmp_path), "clip-model").label)
    assert labels[0] == labels[2] != labels[1]


def test_the_default_scores_load_nothing_for_models():
    program = (
        "import sys, annoeval; annoeval.score_captions({1: 'a dog'}, {1: ['a dog']}, 'BLEU');"
        "print([name for name in sys.modules if name.endswith(('.checkpoint', '.pretrained'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
