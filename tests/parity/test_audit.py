import os
import shlex
import sys
import time

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from annoeval import InputError, score_captions
from annoeval.parity import audit
from annoeval.parity.samples import PLAIN, CaptionSample
from annoeval.testing import assert_agrees


def right(predictions, references):
    return score_captions(predictions, references, "BLEU-4,ROUGE-L,CIDEr").scores


def unless(mark, action):
    def scorer(predictions, references):
        if any(mark in text for text in predictions):
            action()
        return right(predictions, references)

    return scorer


@pytest.fixture
def few_cases(monkeypatch):
    """Starting a process for every edge case would take most of the suite's time."""
    cases = CaptionSample.edge_cases()
    kept = {name: cases[name] for name in (PLAIN, "a carriage return")}
    monkeypatch.setattr(CaptionSample, "edge_cases", kept.copy)


def test_a_right_scorer_has_no_findings():
    report = audit(lambda *sample: right(*sample) | {"SPICE": 0.2})
    assert (report.compared, report.findings) == (["BLEU-4", "ROUGE-L", "CIDEr"], [])
    assert report.inputs == len(CaptionSample.edge_cases())
    assert "SPICE" in report.notes[0]


def test_a_skipped_tokenizer_shrinks_to_one_letter():
    report = audit(lambda p, r: score_captions(p, r, "ROUGE-L", tokenized=True).scores)
    [finding] = [each for each in report.findings if "letter case" in each.cases]
    [prediction], [[reference]] = finding.sample
    assert (len(prediction), prediction.lower()) == (1, reference)
    assert (finding.scores, finding.smallest) == ({"ROUGE-L": (0, 1)}, True)


def test_a_fault_in_one_image_of_the_users_data():
    def scorer(predictions, references):
        return right([text.replace("§", " ") for text in predictions], references)

    predictions = {n: f"a photo of thing {n}" + " § 9" * (n == 217) for n in range(400)}
    references = {n: [f"thing {n} in a photo", "an object"] for n in range(400)}
    [finding] = audit(scorer, predictions, references, "ROUGE-L").findings
    [prediction], [[reference]] = finding.sample
    assert (finding.cases, "§" in prediction) == (["your data"], True)
    assert len(prediction + reference) <= 4


@pytest.mark.parametrize(
    ("action", "fault"),
    [
        (lambda: 1 / 0, "crashes with ZeroDivisionError"),
        (lambda: sys.exit(0), "crashes with SystemExit"),
        (lambda: os._exit(3), "crashes"),
    ],
)
def test_a_crash_is_a_finding(action, fault):
    [finding] = audit(unless("|", action)).findings
    assert (finding.fault, finding.sample.predictions) == (fault, ["|"])


def test_a_hang_is_a_finding_and_leaves_no_process(tmp_path, few_cases):
    def hang():
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(600)

    right(["a", "b"], [["a"], ["b"]])
    [finding] = audit(unless("\r", hang), timeout=2, patience=0).findings
    assert (finding.fault, finding.smallest) == ("hangs", False)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_nan_and_a_dropped_score_disagree():
    report = audit(lambda p, r: right(p, r) if all(p) else {"ROUGE-L": float("nan")})
    assert [finding.cases for finding in report.findings] == [["an empty prediction"]]
    assert {"BLEU-4", "ROUGE-L"} <= set(report.findings[0].scores)


def test_a_lone_percentage(few_cases):
    def percent(*sample):
        return 100 * right(*sample)["ROUGE-L"]

    with pytest.raises(InputError, match="a lone number"):
        audit(percent)
    with pytest.raises(AssertionError, match="`scale=100`"):
        assert_agrees(percent, metrics="rouge_l")
    assert_agrees(percent, metrics="rouge_l", scale=100)


def test_a_score_that_was_asked_for_must_be_given():
    with pytest.raises(InputError, match="but not 'METEOR'"):
        audit(right, metrics="CIDEr,METEOR")


def test_a_command_gets_text_only_in_files(cli, tmp_path, monkeypatch, few_cases):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my scorer.py").write_text(
        "import sys, annoeval\n"
        "print('loading 2 files')\n"
        "print('ROUGE_L: %.3f' % annoeval.score_captions(*sys.argv[1:], 'ROUGE-L')['ROUGE-L'])\n"
    )
    (tmp_path / "p.txt").write_text("a $(touch made) dog; 'quoted\n")
    (tmp_path / "r.txt").write_text("a dog\n")
    command = shlex.join([sys.executable, "my scorer.py", "{predictions}", "{references}"])
    run = cli("audit", "p.txt", "-r", "r.txt", "--command", command, "--tolerance", 5e-4, "--json")
    assert (run.status, run.json()["compared"], run.json()["inputs"]) == (0, ["ROUGE-L"], 3)
    assert not (tmp_path / "made").exists()


def test_a_function_by_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "constant.py").write_text("def score(p, r):\n    return {'Bleu_1': 2}\n")
    for name in ("constant:score", "constant.py:score"):
        run = cli("audit", "--function", name)
        assert (run.status, "BLEU-1: theirs 2" in run.out) == (1, True)


@pytest.mark.parametrize(
    "words",
    [("--function", "absent:f"), ("--command", "./absent"), ("--command", "'"), ("--command", "")],
)
def test_a_scorer_that_cannot_start_is_bad_input(cli, words):
    assert cli("audit", *words).status == 2


def test_a_failing_command_is_a_finding():
    [finding] = audit([sys.executable, "-c", "raise SystemExit('no Java')"]).findings
    assert (finding.fault, finding.detail) == ("crashes with status 1", "no Java")


def test_scikit_learn_differs_only_by_its_conventions():
    def scorer(scores, truth):
        if truth.shape[1] == 1:
            return {"MAP": average_precision_score(truth[:, 0], scores[:, 0])}
        return {"MAP": average_precision_score(truth, scores)}

    data = {1: {"a": 0.9, "b": 0.2}, 2: {"b": 0.1}}
    assert_agrees(scorer, data, truth={1: ["b"], 2: ["a"]}, protocol="sklearn")
    findings = audit(scorer, task="tags").findings
    assert [each.cases for each in findings] == [["a tag that is never true"], ["tied scores"]]
    assert findings[1].sample.truth.shape == (2, 1)


def test_a_protocol_does_not_take_over_a_name_of_ours():
    """Under `recommendation`, F1@5 is the F1 of the means, and not the mean of each image's."""

    def scorer(scores, truth):
        best = np.argsort(-scores, kind="stable")[:, :5]
        hits, true = np.take_along_axis(truth, best, 1).sum(1), truth.sum(1)
        precision, recall = np.mean(hits / 5), np.mean(hits / np.maximum(true, 1))
        of_means = 2 * precision * recall / (precision + recall)
        return {"F1(of=items)@5": np.mean(2 * hits / (5 + true)), "F1@5": of_means}

    report = audit(scorer, protocol="recommendation", patience=0)
    assert (report.compared, report.findings) == (["F1@5", "F1(of=means)@5"], [])


def test_the_toolkit_loses_text_after_a_carriage_return(java, few_cases):
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def toolkit(predictions, references):
        groups = enumerate([*references, *([text] for text in predictions)])
        tokens = PTBTokenizer().tokenize({n: [{"caption": t} for t in g] for n, g in groups})
        images = range(len(references))
        pair = {n: tokens[n] for n in images}, {n: tokens[n + len(images)] for n in images}
        return {"ROUGE_L": Rouge().compute_score(*pair)[0]}

    [finding] = audit(toolkit, patience=2).findings
    assert (finding.cases, finding.fault) == (["a carriage return"], "differs")
    assert "\r" in finding.sample.predictions[0]


def test_no_score_is_passed_over_in_silence(few_cases):
    def beside(**more):
        return lambda *sample: {"ROUGE_L": right(*sample)["ROUGE-L"], **more}

    def wrong(scorer, **options):
        return list(audit(scorer, patience=0, **options).findings[0].scores)

    assert wrong(beside(Bleu=[9, 9, 9, 9])) == ["BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4"]
    assert wrong(beside(CIDEr="failed")) == ["CIDEr"]
    assert wrong(beside(bleu=9), metrics="BLEU-4") == ["BLEU-4"]
    with pytest.raises(InputError, match="'bleu' could be"):
        audit(beside(bleu=9))
    with pytest.warns(UserWarning, match="not compared.*SPICE"):
        assert_agrees(beside(SPICE=0.2))
    with pytest.raises(InputError, match="nothing was compared"):
        audit(lambda *sample: {"P(threshold=99,empty=skip)": 7}, task="tags")


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        ({1: {"a": 255, "b": 1}, 2: {"a": 1, "b": 0}}, {"ignore": 255}),
        ({1: {"a": 0, "b": 1}, 2: {"a": 1, "b": -1}}, {"ignore": 0}),
        ({1: {"b": 1}, 2: {"a": 1, "b": 0}}, {"unlisted": "ignore"}),
    ],
)
def test_labels_to_ignore_reach_the_scorer(truth, options):
    mark = options.get("ignore", -1)

    def careful(scores, truth):
        known = truth != mark
        return {"MAP(per=all)": average_precision_score(truth[known] == 1, scores[known])}

    def careless(scores, truth):
        return {"MAP(per=all)": average_precision_score(truth.ravel() == 1, scores.ravel())}

    data = {1: {"a": 0.9, "b": 0.3}, 2: {"a": 0.5, "b": 0.1}}
    assert_agrees(careful, data, truth=truth, protocol="sklearn", **options)
    findings = audit(careless, data, truth=truth, protocol="sklearn", **options).findings
    assert [case for found in findings for case in found.cases] == ["labels to ignore", "your data"]
