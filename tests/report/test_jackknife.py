"""Intervals and tests of tag scores, against SciPy, hand calculations and a short simulation."""

import numpy as np
import pytest
from scipy import stats

from annoeval.report.comparison import compare
from annoeval.report.resampling import Method
from annoeval.report.tag_sample import TagSample
from annoeval.tags import parse_metrics
from benchmarks import calibration


@pytest.mark.parametrize("freedom", [1, 2, 7, 199, 19_999])
def test_students_distribution_agrees_with_scipy(freedom):
    for t in (0, -0.5, 2, 4):
        p = Method(resamples=100_000).t_test(t, freedom)
        assert p == pytest.approx(2 * stats.t.sf(abs(t), freedom), abs=1e-5)
    for confidence in (0.5, 0.95, 0.999):
        expected = stats.t.interval(confidence, freedom)[1]
        method = Method(resamples=10_000, confidence=confidence)
        assert method.t_interval(0, 1, freedom)[1] == pytest.approx(expected, rel=1e-4)


def test_map_agrees_with_leaving_each_image_out_of_scikit_learn():
    from sklearn.metrics import average_precision_score

    random = np.random.default_rng(0)
    truth = np.arange(24)[:, None] % [2, 3, 6] == 0
    systems = [
        scale * (signal * truth + random.normal(size=truth.shape))
        for scale, signal in ((1, 0.5), (50, 2))
    ]

    def gaps(kept):
        first, second = (
            average_precision_score(truth[kept], each[kept], average=None) for each in systems
        )
        return second - first

    by_tag = gaps(slice(None))
    variance = 23 * np.var([gaps(np.arange(24) != image).mean() for image in range(24)])
    allowance = abs(by_tag).max() * 3 / (3 + 4) / 3  # The rarest of 3 tags has 4 images.
    gap = stats.t(23, by_tag.mean(), np.sqrt(variance + (allowance / 2) ** 2))
    found = compare(systems, truth=truth, metrics="MAP")["system 2"]["MAP"]
    assert (found.difference_low, found.difference_high) == pytest.approx(gap.interval(0.95))
    assert found.p == pytest.approx(2 * gap.cdf(0), abs=1e-6)


def test_a_system_that_never_misses_is_not_certain():
    truth = np.tile([[1, 0], [0, 1]], (100, 1))
    found = compare([truth], truth=truth, metrics="P@1")["system 1"]["P@1"]
    exact = stats.binomtest(200, 200, alternative="greater").proportion_ci().low
    assert (found.low, found.high) == pytest.approx((exact, 1), abs=5e-4)


def test_a_tag_that_is_never_predicted_may_be_another_time():
    truth = np.tile([[1, 0, 1], [0, 1, 0]], (100, 1))
    name = "P(per=tag,empty=zero)@1"
    found = compare([truth * [1, 1, 0]], truth=truth, metrics=name)["system 1"][name]
    assert (found.score, found.high) == pytest.approx((2 / 3, 1), abs=0.01)


def test_the_order_of_a_systems_tags_changes_nothing():
    random = np.random.default_rng(0)
    truth = {image: ["abc"[image % 3]] for image in range(30)}
    first, second = (
        {image: dict(zip("xyabc", random.random(5), strict=True)) for image in truth}
        for _ in range(2)
    )
    turned = {image: dict(reversed(tags.items())) for image, tags in second.items()}
    found = compare([first, second, turned], truth=truth, metrics="P(per=tag)@2,MAP")
    for one, other in zip(found["system 2"].values(), found["system 3"].values(), strict=True):
        assert (one.difference_low, one.p) == pytest.approx((other.difference_low, other.p))


def test_a_score_that_lacks_its_threshold_has_no_interval():
    truth = np.tile([[1, 0], [0, 1]], (10, 1))
    logits = np.random.default_rng(0).normal(size=(2, 20, 2))
    found = compare(list(logits), truth=truth, protocol="multilabel")["system 2"]
    assert found.pop("MAP").p is not None
    assert {(each.score, each.low, each.p, each.withheld) for each in found.values()} == {
        (None,) * 4
    }


@pytest.fixture(scope="module")
def corel(data):
    return calibration.read_labels(data, "Corel5K")


def test_equal_taggers_are_not_told_apart_and_intervals_cover(corel):
    metrics = parse_metrics([*calibration.protocol_metrics("annotation"), "MAP"])
    shares = calibration.rates(calibration.simulate(corel, 150, 240, metrics))
    assert shares["false findings"].max() <= calibration.MOST_FALSE
    assert shares["score covered"].min() >= calibration.LEAST_COVERED
    assert shares["difference covered"].min() >= calibration.LEAST_COVERED
    assert not shares["withheld"].any()


def test_a_better_tagger_is_found_on_another_scale(corel):
    truth, random, found = corel[-499:], np.random.default_rng(0), []
    names = ["P(per=tag)@5", "R(per=tag)@5", "F1(per=tag,of=means)@5", "N+@5", "MAP", "F1@5"]
    for _ in range(15):
        first, second = (signal * truth + random.normal(size=truth.shape) for signal in (2, 2.6))
        better = compare([first, 10 * second], truth=truth, metrics=names, protocol="annotation")[
            "system 2"
        ]
        found.append([each.p <= 0.05 and each.difference_low > 0 for each in better.values()])
    assert np.mean(found, 0).min() >= 0.8


def test_the_calibrations_shortcut_gives_the_same_scores(corel):
    systems = list(calibration.draw_taggers(corel, np.zeros(260), 30, 0, ignored=0.2))[:1]
    metrics = parse_metrics(["MAP(per=all)", calibration.RERANKED])
    usual, quick = (
        Method(resamples=100).jackknife(kind.of(systems, metrics))
        for kind in (TagSample, calibration.RerankedSample)
    )
    np.testing.assert_allclose(quick, usual)
