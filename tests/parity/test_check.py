import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

from annoeval import InputError, mean_metric, score_captions, score_tags
from annoeval.testing import assert_check_file, assert_scores
from tests.conftest import ROOT

CASE = '[[case]]\nname = "a"\npredictions = "predictions.json"\nreferences = "references.json"\n'
TAGS = '[[case]]\nname = "t"\npredictions = "tags-predictions.json"\ntruth = "tags-truth.json"\n'
CIDER = "expect = { CIDEr = 1.6926 }\n"  # The toolkit's, as are all caption scores here.


@pytest.fixture
def file(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "project") / "check.toml"


@pytest.fixture
def check(cli, file):
    def run(text, *words):
        file.write_bytes(text.encode())
        return cli("check", file, *words)

    return run


def test_the_example_passes(file):
    assert_check_file(file)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("expect = { CIDEr = 1.6932 }", "the score moved: CIDEr is 1.6925712, not 1.6932"),
        ("expect = { CIDEr = 1.6926 }\ntolerance = 1e-5", "no signature is pinned"),
        ("expect = { cider-d = 169.3 }", "did you mean 1.693?"),
        ("minimum = { bleu_4 = 30 }", "did you mean 0.3?"),
        ("minimum = { BLEU-4 = 0.3018 }", "below the minimum of 0.3018"),
        ("maximum = { BLEU-4 = 0.3017 }", "above the maximum of 0.3017"),
        ("maximum = { BLEU-4 = 31 }", "checks nothing, as BLEU-4 is 0.3017"),
        ("expect = { CIDEr = 1.6926, cider = 1.5 }", "cider is 1.6925712"),
        ('minimum = { METEOR = 0.1 }\nlanguage = "de"', "METEOR is undefined: it is for English"),
    ],
)
def test_failures(check, lines, said):
    run = check(CASE + lines)
    assert (run.status, said in run.out) == (1, True), run.out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "checks nothing"),
        ("case = [1]", "checks nothing"),
        (CASE.replace("[[case]]", "[case]") + CIDER, "[[case]]"),
        (CASE.replace("case", "cases") + CIDER, "did you mean case?"),
        (CASE, "checks no score"),
        (CASE + "expect = {}", "checks no score"),
        (
            CASE + CIDER + "tolerence = 1",
            "case 'a': unknown key 'tolerence'; did you mean tolerance",
        ),
        (CASE + CIDER + "tolerance = inf", "tolerance must be"),
        (CASE + "expect = { CIDEr = nan }", "finite"),
        (CASE + 'expect = { CIDEr = "1.6" }', "Expected `float`"),
        (CASE + "expect = { CIDR = 1.6 }", "unknown metric 'CIDR'"),
        (CASE + "expect = { BLEU = 0.3 }", "several scores"),
        (CASE + CIDER + 'truth = "tags-truth.json"', "only one of"),
        (CASE + CIDER + 'protocol = "trec"', "`protocol` is a setting for tags"),
        (CASE.replace("predictions.json", "gone.json") + CIDER, "gone.json"),
        (CASE.replace("predictions.json", "~nobody-at-all/p") + CIDER, "cannot read"),
        ((CASE + CIDER) * 2, "2 cases are named 'a'"),
        ("version = 2\nfuture = 1\n" + CASE + CIDER, "upgrade annoeval"),
        (CASE + "expect = {", "check.toml: "),
    ],
)
def test_mistakes_are_errors(check, text, said):
    run = check(text)
    assert (run.status, run.out, said in run.err) == (2, "", True), run.err


def test_it_says_what_moved(check, cli, file):
    check(CASE + CIDER, "--update")
    pinned = file.read_text()

    def moved(text):
        [case] = check(text, "--json").json()["cases"]
        return re.findall(r"the (\w+) moved", "".join(case["failures"]))

    assert moved(pinned) == []
    assert moved(pinned.replace("predictions.json", "baseline.json")) == ["score"]
    assert moved(pinned + "tokenized = true") == ["settings", "score"]
    assert moved(pinned + 'missing = "skip"') == ["settings"]
    references = file.with_name("references.json")
    references.write_text(references.read_text().replace("brown dog", "grey wolf"))
    assert moved(pinned) == ["data", "score"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_update_changes_only_values(check, cli, file, ending):
    second = CASE.replace('"a"', '"b"') + "[case.expect]\ncider  = 9  # why\nbleu4 = 0.302\n"
    text = f"# top\nversion = 1\n{CASE}\n# About b\n{second}\n# End\n".replace("\n", ending)
    file.chmod(0o640)
    assert check(text, "--update").status == 0
    updated = file.read_bytes().decode()
    kept = re.sub(r"(?m)^(signature|expect) = .*\n", "", updated)
    assert kept.split() == text.replace("= 9", "= 1.692571").split()
    assert f"{ending * 2}# About b{ending}[[case]]" in updated
    assert updated.count(ending) == updated.count("\n")
    assert msgspec.toml.decode(updated)["case"][0]["expect"]["METEOR"] == 0.319344
    assert file.stat().st_mode & 0o777 == 0o640
    assert cli("check", file).status == 0
    assert "note" not in cli("check", file, "--update").err


def test_update_meets_a_tolerance_of_zero(check, cli, file):
    check(CASE + CIDER + "tolerance = 0", "--update")
    assert cli("check", file).status == 0


def test_update_lowers_no_minimum_and_writes_nothing_after_an_error(check, file):
    assert check(CASE + "minimum = { CIDEr = 2 }", "--update").status == 1
    assert "CIDEr = 2 " in file.read_text()
    broken = CASE + TAGS.replace("tags-truth", "gone")
    assert (check(broken, "--update").status, file.read_text()) == (2, broken)


def test_a_maximum_is_kept_by_update_and_a_count_may_have_any(check, file):
    assert check(CASE + "maximum = { BLEU-4 = 0.3018, Length = 500 }").status == 0
    assert check(CASE + "maximum = { CIDEr = 1 }", "--update").status == 1
    assert "CIDEr = 1 " in file.read_text() and "expect" not in file.read_text()
    result = score_tags({1: ["a", "b"]}, {1: ["a"]}, "P@2")
    assert_scores(result, minimum={"P@2": 0.5}, maximum={"P@2": 0.5})
    with pytest.raises(AssertionError, match="above the maximum"):
        assert_scores(result, maximum={"P@2": 0.4})


def test_a_protocols_own_names(check):
    assert check(TAGS + 'protocol = "trec"\nexpect = { P_5 = 0.625, "p@5" = 0.625 }').status == 0


def test_a_split_as_references(check, data):
    path = json.dumps(str((data / "captions/flickr30k-test/viecap.json").resolve()))
    text = f'[[case]]\npredictions = {path}\ndataset = "flickr30k"\nsplit = "karpathy-test"\n'
    assert check(text + "expect = { CIDEr = 0.467 }", "--mirror", data).status == 0


def test_reports_keep_names_as_text(check, file):
    junit = file.with_name("out.xml")
    text = CASE.replace('"a"', r'"<b>|\u0001"') + "expect = { CIDEr = 1 }\n"
    run = check(text + TAGS + "minimum = { MAP = 0.5 }", "--junit", junit, "--markdown")
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [(case.get("name"), len(case)) for case in suite] == [("<b>|\ufffd", 1), ("t", 0)]
    assert r"| \<b\>\|" in run.out and "<b>" not in run.out


def test_junit_overwrites_no_input(check, file):
    target = shutil.copy(file.with_name("references.json"), file.with_name("references.xml"))
    run = check(CASE.replace("references.json", target.name) + CIDER, "--junit", target)
    assert (run.status, "also an input" in run.err) == (2, True)


def test_the_workflows_step_fails_with_the_check(file):
    step = re.search("run: (annoeval .*)", file.with_name("github-actions.yml").read_text())[1]
    file.write_text(CASE + "expect = { CIDEr = 1 }")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"GITHUB_STEP_SUMMARY": "summary", "PATH": path}
    run = subprocess.run(["bash", "-eo", "pipefail", "-c", step], cwd=file.parent, env=environment)
    assert run.returncode == 1
    assert "the score moved" in file.with_name("summary").read_text()


def test_assert_scores(file):
    result = score_captions(file.with_name("predictions.json"), file.with_name("references.json"))
    assert_scores(result, {"cider-d": 1.6926}, minimum={"BLEU-4": 0.3}, signature=result.signature)
    with pytest.raises(AssertionError, match=r"did you mean 1\.693"):
        assert_scores(result, {"CIDEr": 169.3})
    with pytest.raises(AssertionError, match="the data moved: n was 9, is 8"):
        assert_scores(result, {"CIDEr": 1.6926}, signature=result.signature.replace("n:8", "n:9"))
    with pytest.raises(AssertionError, match="undefined"):
        assert_scores(replace(result, scores={"CIDEr": float("nan")}), minimum={"CIDEr": 0.1})
    with pytest.raises(InputError, match="checks no score"):
        assert_scores(result, {})
    assert_scores(score_tags({1: ["a", "b"]}, {1: ["a"]}, "P@2"), {"precision@2": 0.5})


def test_a_metric_below_zero_may_have_a_wide_tolerance():
    likelihood = mean_metric("log-p", lambda batch: [-30.2], needs_references=False)
    result = score_captions({1: "a dog"}, metrics=[likelihood])
    assert_scores(result, {"log-p": -30}, tolerance=0.5)
    with pytest.raises(AssertionError, match="the score moved"):
        assert_scores(result, {"log-p": -29}, tolerance=0.5)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("minimum = { CIDEr = 0 }", "checks nothing"),
        ("tolerance = 0.5\nexpect = { BLEU-4 = 0.409 }", "even 0 passes"),
    ],
)
def test_a_bound_that_no_score_could_miss_is_refused(cli, file, lines, message):
    file.write_text(CASE + lines)
    run = cli("check", file)
    assert (run.status, message in run.err) == (2, True)


@pytest.fixture
def logits(file):
    tables = {
        "logits.csv": ["2,-1,0.5", "-0.5,1,-2", "1,3,-1"],
        "plain.csv": ["1,0,0", "1,1,0", "0,0,0"],
        "voc.csv": ["1,0,-1", "1,1,-1", "0,-1,-1"],
    }
    for name, rows in tables.items():
        lines = [f"{image},{row}\n" for image, row in zip("abc", rows, strict=True)]
        (file.parent / name).write_text("".join(["image_id,cat,dog,sky\n", *lines]))
    return '[[case]]\npredictions = "logits.csv"\n'


@pytest.mark.parametrize(
    ("lines", "signature"),
    [
        (
            'truth = "plain.csv"\nprotocol = "annotation"\nexpect = { R = 0.6667 }',
            "tags:1|protocol:annotation|ties:first|empty:zero|"
            "missing:error|truth:55eb03beea6af62b|n:3",
        ),
        (
            'truth = "plain.csv"\nprotocol = "multilabel"\n'
            'expect = { "F1(per=all,over=padded,threshold=0)" = 0.5 }',
            "tags:1|protocol:multilabel|ties:first|empty:skip|threshold:0|"
            "missing:error|truth:55eb03beea6af62b|n:3",
        ),
        (
            'truth = "voc.csv"\nprotocol = "multilabel"\nignore = 0\nthreshold = 0\n'
            "expect = { mAP = 0.75, OF1 = 0.5 }",
            "tags:1|protocol:multilabel|ties:first|empty:skip|threshold:0|difficult:2|"
            "missing:error|truth:55eb03beea6af62b|n:3",
        ),
    ],
)
def test_signatures_that_release_0_1_0_wrote_still_pass(check, logits, lines, signature):
    run = check(f'{logits}signature = "{signature}"\n{lines}')
    assert run.status == 0, run.out


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("threshold = 0\nignore = [-1]", "ignore was unset, is -1"),
        ('threshold = 0\nonly_tags = ["cat", "dog"]', "only-tags was unset, is 2@"),
        ('threshold = 0\nonly_tags = "scored"', "only-tags was unset, is 3@"),
        ("threshold = 0\nonly_labelled = true", "only-labelled was unset"),
        ('threshold = "t.txt"', "threshold was 0, is per-tag@"),
    ],
)
def test_a_tag_option_is_pinned(check, file, logits, lines, said):
    (file.parent / "t.txt").write_text("0\n0\n0\n")
    case = (
        f'{logits}truth = "voc.csv"\nprotocol = "multilabel"\nexpect = {{ mAP = 0.9, OR = 0.9 }}\n'
    )
    assert check(f"{case}graded = true\nthreshold = 0\n", "--update").status == 0
    run = check(file.read_text().replace("threshold = 0", lines))
    assert run.status == 1 and said in run.out
