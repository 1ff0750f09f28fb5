"""Intervals and tests against hand calculations, SciPy, sacrebleu and simulation."""

import tracemalloc
from itertools import product

import numpy as np
import pytest

from annoeval import score_captions
from annoeval.report.comparison import compare
from annoeval.report.resampling import Method, Sample, deviations, holm, p_value


class Mean:
    """A system whose one score is the mean of a value for each image."""

    def __init__(self, values):
        self.values, self.image_ids = np.array(values, float), range(len(values))

    def resampled(self, weights):
        return (weights @ self.values / len(self.values))[:, None]

    def additive_rows(self):
        return {"mean": self.values[:, None]}

    def pooled(self, totals):
        return {"mean": totals["mean"][:, 0] / len(self.values)}


def means(*values):
    return Sample(list(map(Mean, values)))


def test_holm_by_hand():
    found = holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9]))
    np.testing.assert_allclose(found, [0.09, 0.04, 0.09, 0.025, 0.9])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_p_counts_both_tails_ties_and_the_observation():
    assert p_value(0.1 + 0.2, np.array([0.3, -0.5, 0.0, 0.1, np.nan]), 1) == 3 / 5


def test_interval_agrees_with_scipy():
    from scipy import stats

    values = np.random.default_rng(1).exponential(size=400)
    method = Method(resamples=10_000, confidence=0.9)
    ours = method.interval(method.bootstrap(means(values))[:, 0, 0])
    theirs = stats.bootstrap([values], np.mean, confidence_level=0.9, rng=1).confidence_interval
    assert ours == pytest.approx(tuple(theirs), abs=0.2 * stats.sem(values))


def test_randomisation_agrees_with_scoring_every_swap():
    references = [["a dog runs on the grass"], ["two men ride a bus"], ["a cat on a red sofa"]]
    references += [["the train leaves the station"], ["a plate of hot pasta"]]
    first = ["a dog", "men ride a bike", "a cat on a mat", "a train", "some pasta on a plate"]
    second = ["a dog runs", "two men ride a bus", "a red cat", "the train leaves", "a plate"]
    names = ["BLEU-2", "METEOR", "CIDEr"]

    def gap(swaps):
        sides = zip(
            *((b, a) if s else (a, b) for a, b, s in zip(first, second, swaps, strict=True)),
            strict=True,
        )
        one, other = (score_captions(list(side), references, names) for side in sides)
        return [abs(other[name] - one[name]) for name in names]

    gaps = np.array([gap(swaps) for swaps in product([0, 1], repeat=5)])
    found = compare([first, second], references, names, resamples=20_000)["system 2"]
    exact = (gaps >= gaps[0] - 1e-12).mean(0)
    assert [found[name].p for name in names] == pytest.approx(exact, abs=0.012)


def test_bleu_agrees_with_sacrebleu(coco):
    from sacrebleu.metrics import BLEU
    from sacrebleu.significance import PairedTest

    references = [[text.lower().strip(". \n") for text in group] for group in coco[0]]
    systems = [[text.lower().strip(". ") for text in system] for system in coco[1]]
    bleu = {"BLEU": BLEU(references=list(zip(*references, strict=True)))}
    named = list(zip("ab", systems, strict=True))
    booted, swapped = (
        PairedTest(named, bleu, None, test_type=kind, n_samples=2000)()[1]["BLEU"][1]
        for kind in ("bs", "ar")
    )
    for test in ("randomisation", "bootstrap"):
        options = {"profile": "sacrebleu", "test": test, "resamples": 4000}
        ours = compare(systems, references, "BLEU-4", **options)["system 2"]["BLEU-4"]
        assert 100 * ours.score == pytest.approx(booted.score, abs=1e-9)
        assert 50 * (ours.high - ours.low) == pytest.approx(booted.ci, rel=0.08)
        assert ours.p == pytest.approx(swapped.p_value, abs=0.04)  # Three standard errors.

    # sacrebleu's bootstrap p is smaller. Our draws give it too, once they lose their signs.
    found = compare(systems, references, "BLEU-4", profile="sacrebleu", resamples=100)
    draws = Method(resamples=4000).bootstrap(found.scored.sample)[:, :, 0]
    sizes = abs(draws[:, 1] - draws[:, 0])
    unsigned = np.mean(sizes - sizes.mean() > abs(ours.difference))
    assert booted.p_value == pytest.approx(unsigned, abs=0.03)
    assert booted.p_value < ours.p / 2


def test_the_bootstrap_tells_equal_systems_apart_one_time_in_twenty():
    random, signed, unsigned = np.random.default_rng(0), [], []
    for seed in range(1000):
        sample = means(*random.normal(size=(2, 100)))
        gap = sample.systems[1].values.mean() - sample.systems[0].values.mean()
        gaps = np.diff(Method(resamples=200, seed=seed).bootstrap(sample)[:, :, 0])[:, 0]
        signed.append(p_value(gap, deviations(gaps), 1) <= 0.05)
        unsigned.append(np.mean(abs(gaps) - abs(gaps).mean() > abs(gap)) <= 0.05)
    assert np.mean(signed) == pytest.approx(0.05, abs=0.021)  # Three standard errors.
    assert np.mean(unsigned) > 0.1


def test_caption_intervals_cover_the_population_score(coco):
    """Test sets of 200 are drawn from 1,000 real images, whose scores are then the truth."""
    whole = compare(coco[1], coco[0], "BLEU-4,METEOR,ROUGE-L,CIDEr", resamples=100)
    truth = np.array([[e.score for e in system.values()] for system in whole.whole.scores.values()])
    random, covered = np.random.default_rng(0), []
    for seed in range(300):
        sample = whole.scored.sample.take(random.integers(1000, size=200))
        method = Method(resamples=400, seed=seed)
        found = [method.bootstrap(sample), truth[None]]
        drawn, true = (np.hstack([x[:, 1], x[:, 1] - x[:, 0]]) for x in found)
        low, high = np.array([*map(method.interval, drawn.T)]).T
        covered.append((low <= true[0]) & (true[0] <= high))
    assert np.mean(covered, 0) == pytest.approx(0.95, abs=0.04)  # Three standard errors.


def test_memory_does_not_grow_with_the_resamples():
    sample = means(*np.random.default_rng(0).random((2, 200_000)))
    tracemalloc.start()
    Method(resamples=300).bootstrap(sample), Method(resamples=300).randomised(sample, 1)
    Method(resamples=1500).jackknife(sample)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6  # All the weights at once would take 480 MB.
