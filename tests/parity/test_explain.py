import pytest

from annoeval import InputError, score_captions
from annoeval.parity import explain
from annoeval.parity.expectations import Figure
from annoeval.parity.explaining import _chance
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "predictions.json", ROOT / "examples" / "references.json"


@pytest.mark.parametrize(
    ("metric", "figure", "cause"),
    [
        ("CIDEr", "103.5", "not tokenized, x 100"),
        ("CIDEr", "144.7", "averaged over batches of 32, x 100"),
        ("BLEU-4", "35.0", "sacrebleu's BLEU-4, x 100"),
    ],
)
def test_puret(data, metric, figure, cause):
    folder = data / "captions" / "coco-test"
    found = explain(folder / "puret.json", folder / "references.json", metric=metric, figure=figure)
    assert next(iter(found.matches)) == cause


@pytest.mark.parametrize(
    ("metric", "figure", "cause"),
    [
        ("F1@5", "0.4964984", "F1(per=tag,of=means"),
        ("F1", "42.21619", "F1(per=tag,of=means,ties=first)@3, x 100"),
        ("MAP", "57.0426", "MAP(interp=voc2010), x 100"),
        ("MAP@5", ".4749540", "MAP(per=image,over=min"),
    ],
)
def test_a_real_taggers_conventions(data, metric, figure, cause):
    folder = data / "datasets" / "mirflickr-2pknn"
    truth = folder / "testAnnotationFlickr25k.mat"
    found = explain(
        folder / "scores.mat", truth=truth, transpose=True, metric=metric, figure=figure
    )
    assert [name for name in found.matches if name.startswith(cause)], found


def test_the_printed_digits_set_the_tolerance():
    """The toolkit gives 1.692571."""
    for figure in ("1.69", "169.3", "169,26 %", 1.6926):
        [name] = explain(*EXAMPLE, metric="cider", figure=figure).matches
        assert name.startswith("the standard score")
    assert explain(*EXAMPLE, metric="cider", figure="169.30").matches == {}


def test_the_first_five_references():
    references = [[*"bcdef", "a x"], ["g"]]
    found = explain(["a b", "g"], references, metric="BLEU-1", figure="0.6667")  # 2 of 3 words
    assert "the first five references only" in found.matches


def test_the_mean_of_per_image_scores():
    found = explain(["a x y z", "b"], [["a b c d"], ["b"]], metric="BLEU-1", figure="62.5")
    assert "the mean of per-image scores, by the toolkit's BLEU-1, x 100" in found.matches


def test_missing_predictions_left_out():
    pair = {1: "a", 2: "b", 3: "x"}, {1: ["a"], 2: ["b"], 3: ["c"], 4: ["d"]}
    found = explain(*pair, metric="ROUGE-L", figure=".667", missing="empty")
    assert list(found.matches) == ["missing predictions left out"]


def test_it_says_when_nothing_matches(cli):
    run = cli("explain", EXAMPLE[0], "-r", EXAMPLE[1], "--reported", "ROUGE-L=12.34")
    assert (run.status, "reproduced by no variant" in run.out) == (1, True)


def test_a_coarse_figure_is_weak_evidence(cli):
    run = cli("explain", EXAMPLE[0], "-r", EXAMPLE[1], "--reported", "BLEU-4=0.2")
    assert (run.status, "weak evidence" in run.out) == (0, True)


def test_chance_is_the_share_of_figures_covered():
    assert _chance(Figure.of("10.0"), [10.01, 10.02, 9.5, 30]) == 2 / 21


@pytest.mark.parametrize("figure", ["", "high", "nan", "1e3", "-1"])
def test_bad_figures(figure):
    with pytest.raises(InputError, match="not a figure"):
        explain(*EXAMPLE, metric="CIDEr", figure=figure)


def test_other_languages():
    pair = ["一只狗在草地上跑", "一只猫"], [["一只狗在跑"], ["猫在睡觉"]]
    figure = f"{score_captions(*pair, 'BLEU-1', language='zh')['BLEU-1']:.4f}"
    found = explain(*pair, metric="BLEU-1", figure=figure, language="zh")
    assert list(found.matches) == ["the standard score"]


@pytest.mark.parametrize(
    ("metric", "figure", "cause"),
    [
        ("mAP", "75.0", "with the ignored labels counted as false"),
        ("P@1", "100.0", "on the labelled images only"),
        ("OP", "28.6", "P(per=all,threshold=0)"),
    ],
)
def test_labels_and_thresholds(metric, figure, cause):
    scores = {
        1: {"a": 9, "b": 0.1},
        2: {"a": 5, "b": 0.2},
        3: {"a": 0.3, "b": 2},
        4: {"a": 0.4, "b": 0.3},
    }
    truth = {1: {"a": -1, "b": 0}, 2: {"a": 1, "b": 0}, 3: {"a": 0, "b": 1}, 4: {"a": 0, "b": 0}}
    options = {"protocol": "multilabel", "ignore": -1}
    found = explain(scores, truth=truth, metric=metric, figure=figure, **options)
    assert f"{cause}, x 100" in found.matches
