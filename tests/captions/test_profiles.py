"""Each profile against the library that it reproduces."""

import json
import math
import pickle
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from annoeval import CaptionScorer, InputError, score_captions
from annoeval.captions.registry import PROFILES, score_names
from annoeval.result import split_signature
from annoeval.text import libraries
from annoeval.text import wordnet as our_wordnet
from tests.conftest import ROOT, need
from tests.support.reading import ANY_REFERENCES

pytestmark = pytest.mark.filterwarnings("ignore:\\s*The hypothesis contains 0 counts")

FILES = [ROOT / "examples/predictions.json", "-r", ROOT / "examples/references.json"]
WORDS = "a A the dog dogs Dog runs running ran car auto cars kid child sofa couch hot_dog , . it's"

captions = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9).map(" ".join)
repetitive = st.lists(st.sampled_from("aab"), min_size=1, max_size=9).map(" ".join)
corpora = st.one_of(
    st.lists(
        st.tuples(text | st.just(""), st.lists(text, min_size=1, max_size=3)),
        min_size=1,
        max_size=4,
    )
    for text in (captions, repetitive)
)


def own_names(profile):
    """Its own scores of one caption. Those of every profile have tests of their own."""
    metrics = (m for group in PROFILES[profile].own for m in group() if not m.compares_several)
    return [name for metric in metrics for name in metric.names if not name.startswith("SPICE")]


def score(corpus, profile, metrics=None, **options):
    predictions, references = (dict(enumerate(side)) for side in zip(*corpus, strict=True))
    metrics = metrics or own_names(profile)
    return score_captions(
        predictions, references, metrics, profile=profile, **options, **ANY_REFERENCES
    )


def assert_same(result, name, each, whole):
    np.testing.assert_allclose(result.image_scores[name], each, rtol=1e-9, atol=0, err_msg=name)
    assert result[name] == (None if math.isnan(whole) else pytest.approx(whole, rel=1e-9, abs=0))
    assert (name in result.undefined) == math.isnan(whole)


@pytest.fixture(scope="module")
def real(data):
    """Short captions with one to five references, and long ones with marks and paragraphs."""
    rows = json.loads((data / "captions/coco-test/references.json").read_text())["annotations"]
    groups = {}
    for row in rows:
        groups.setdefault(row["image_id"], []).append(row["caption"])
    rows = json.loads((data / "captions/coco-test/puret.json").read_text())[:60]
    corpus = [(r["caption"], groups[r["image_id"]][: 1 + n % 5]) for n, r in enumerate(rows)]
    lines = (data / "captions/long/llava-1.5.jsonl").read_text().splitlines()[:9]
    long = [max(map(str, json.loads(line).values()), key=len) for line in lines]
    return [(long[n], long[n + 1 : n + 3]) for n in (0, 3, 6)] + corpus


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    """NLTK's reader of the user's WordNet or, failing that, of Debian's."""
    import nltk

    with pytest.MonkeyPatch.context() as patch:
        try:
            our_wordnet.wordnet()
        except InputError:
            debian, home = Path("/usr/share/wordnet"), tmp_path_factory.mktemp("nltk")
            need(debian.is_dir(), "WordNet is absent: install wordnet-base, or set NLTK_DATA")
            folder = shutil.copytree(debian, home / "corpora/wordnet")
            # NLTK opens these two files, which have no part in finding synonyms.
            (folder / "lexnames").write_text("".join(f"{n} file{n} 0\n" for n in range(45)))
            (folder / "index.sense").touch()
            patch.setenv("NLTK_DATA", str(home))
            patch.setattr(nltk.data, "path", [str(home), *nltk.data.path])
        yield nltk.corpus.wordnet


def check_sacrebleu(corpus, orders=(1, 2, 3, 4)):
    result = score(corpus, "sacrebleu")
    most = max(len(group) for _, group in corpus)
    streams = [[g[n] if n < len(g) else None for _, g in corpus] for n in range(most)]
    methods = {"": "exp", "-unsmoothed": "none", "-floor": "floor", "-addk": "add-k"}
    for suffix, method in methods.items():
        for n in orders:
            options = {"smooth_method": method, "max_ngram_order": n}
            one = sacrebleu.BLEU(effective_order=True, **options)
            whole = sacrebleu.BLEU(**options).corpus_score([text for text, _ in corpus], streams)
            each = [one.sentence_score(*image).score / 100 for image in corpus]
            assert_same(result, f"BLEU-{n}{suffix}", each, whole.score / 100)


def nltk_tokens(corpus):
    from nltk import word_tokenize

    candidates = [word_tokenize(text, preserve_line=True) for text, _ in corpus]
    return [[word_tokenize(text, preserve_line=True) for text in g] for _, g in corpus], candidates


def check_nltk_bleu(corpus, orders="1234"):
    from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu, sentence_bleu

    names = [name for name in own_names("nltk") if name[5] in orders]
    result, tokens = score(corpus, "nltk", names), nltk_tokens(corpus)

    def oracle(function, name, *texts):
        method = getattr(SmoothingFunction(), "method" + (name.partition("smooth")[2] or "0"))
        try:
            return function(*texts, [1 / int(name[5])] * int(name[5]), method)
        except AssertionError:
            return math.nan

    for name in names:
        each = [oracle(sentence_bleu, name, *image) for image in zip(*tokens, strict=True)]
        assert_same(result, name, each, oracle(corpus_bleu, name, *tokens))


def check_nltk_meteor(corpus):
    from nltk.translate.meteor_score import meteor_score

    each = list(map(meteor_score, *nltk_tokens(corpus)))
    assert_same(score(corpus, "nltk", "METEOR"), "METEOR", each, np.mean(each))


def check_rouge(corpus):
    from rouge_score.rouge_scorer import RougeScorer

    result = score(corpus, "rouge-score")
    for suffix in ("", "-stem"):
        scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=bool(suffix))
        found = [scorer.score_multi(group, text) for text, group in corpus]
        for kind in "12L":
            each = [image[f"rouge{kind}"].fmeasure for image in found]
            assert_same(result, f"ROUGE-{kind}{suffix}", each, np.mean(each))


@pytest.mark.parametrize("check", [check_sacrebleu, check_nltk_bleu, check_rouge])
@given(corpus=corpora)
def test_small_corpora(check, corpus):
    check(corpus)


@given(corpus=corpora)
def test_nltk_meteor_on_small_corpora(wordnet, corpus):
    check_nltk_meteor(corpus)


def test_real_captions(real, wordnet):
    check_sacrebleu(real, orders=[4])
    check_nltk_bleu(real, orders="4")
    check_nltk_meteor(real)
    check_rouge(real)


def test_puret_under_sacrebleu(data, cli):
    folder = data / "captions/coco-test"
    files = [folder / "puret.json", "-r", folder / "references.json"]
    assert "BLEU-4   35.0" in cli("captions", *files, "--profile", "sacrebleu").out


def test_synonyms_are_those_of_nltks_reader(wordnet):
    words = random.Random(0).sample(sorted(wordnet.all_lemma_names()), 300)
    words += [word + end for word in words[:100] for end in ("s", "es", "ed", "ing", "er")]
    for word in [*words, "s", "ing", "axes", "better", "men", "wolves", "galore", "zzz", "é"]:
        names = {name for synset in wordnet.synsets(word) for name in synset.lemma_names()}
        assert our_wordnet.wordnet().synonyms(word) == {n for n in names if "_" not in n}, word


def test_wordnet_absent_zipped_and_damaged(tmp_path, monkeypatch, cli):
    monkeypatch.setattr(our_wordnet, "_data_folders", lambda: [tmp_path])
    absent = cli("captions", *FILES, "--profile", "nltk")
    assert absent.status == 2 and "python -m nltk.downloader wordnet" in absent.err
    assert cli("captions", *FILES, "--profile", "nltk", "--metrics", "BLEU").status == 0

    folder = tmp_path / "wordnet"
    folder.mkdir()
    for part in ("noun", "verb", "adj", "adv"):
        (folder / f"index.{part}").write_text("zork n 1 0 1 0 00000000\n")
        (folder / f"data.{part}").write_text("00000000 05 n 02 zork 0 blip 0 000 | made up\n")
        (folder / f"{part}.exc").touch()
    shutil.make_archive(str(tmp_path / "corpora/wordnet"), "zip", tmp_path, "wordnet")
    assert score([("zorks", ["blip"])], "nltk", "METEOR")["METEOR"] == pytest.approx(0.5)

    (tmp_path / "corpora/wordnet").mkdir()
    with pytest.raises(InputError, match="damaged"):
        score([("zorks", ["blip"])], "nltk", "METEOR")


def test_nltks_version_is_signed_where_it_tokenizes_or_stems():
    import nltk

    def signed(*choice):
        return split_signature(score([("a dog", ["a cat"])], *choice).signature).get("nltk")

    assert signed("nltk", "BLEU") == signed("rouge-score", "ROUGE-1-stem") == nltk.__version__
    assert signed("rouge-score", "ROUGE-1") is None


def test_a_missing_library_is_named(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "nltk.tokenize.destructive", None)
    done = cli("captions", *FILES, "--profile", "nltk", "--metrics", "BLEU")
    assert done.status == 2 and "pip install -U 'nltk'" in done.err
    with pytest.raises(InputError, match="pip install -U 'nltk'"):
        libraries.library("nltk.absent", "nltk")


@pytest.mark.parametrize("profile", PROFILES)
def test_names_parse_back_and_scorers_pickle(profile, wordnet):
    names = list(PROFILES[profile].metrics)
    assert score_names([name.lower() for name in names], profile) == tuple(names)
    scorer = CaptionScorer(FILES[2], own_names(profile), profile=profile)
    copy = pickle.loads(pickle.dumps(scorer))
    assert copy.score(FILES[0]).scores == scorer.score(FILES[0]).scores


def test_other_spellings_and_other_profiles():
    assert score_names("rouge1 rougeL_stem", "rouge-score") == ("ROUGE-1", "ROUGE-L-stem")
    assert score_names("bleu-smooth6", "nltk") == ("BLEU-3-smooth6", "BLEU-4-smooth6")
    with pytest.raises(InputError, match='ROUGE-2 needs `profile="rouge-score"`'):
        score_names("ROUGE-2", "coco")


def test_tokenized_text_is_split_at_any_white_space():
    result = score([("A  dog.\tran", ["A dog. ran"])], "sacrebleu", "BLEU-3", tokenized=True)
    assert result["BLEU-3"] == 1 and split_signature(result.signature)["tok"] == "space"


def test_idf_without_cider_is_noted_and_not_signed():
    plain = score([("a dog", ["a cat"])], "coco", "BLEU-1")
    result = score([("a dog", ["a cat"])], "coco", "BLEU-1", idf="frequencies.npz")
    assert result.signature == plain.signature and "`idf` is not used" in result.notes[0]
