"""What is timed, beside what, and the targets. A case is a function, so inputs are made lazily."""

import sys
from functools import partial

from benchmarks import data, protocols
from benchmarks.case import Case, command, job
from benchmarks.inputs import (
    COCO,
    DATA,
    PURET,
    ROOT,
    SCRATCH,
    check_file,
    first_release,
    long_answers,
    similarities,
    spliced,
    tag_matrices,
)


def captions(files, interface="command", peer=True, **targets):
    ours = {
        "command": command("captions", files[0], "-r", files[1]),
        "drop-in": command("run", "-m", "benchmarks.jobs", "toolkit", *files),
        # With -E no module is replaced, as in an edited copy or under another Python.
        "stand-in": command("run", sys.executable, "-E", *job("toolkit", *files)[1:]),
    }.get(interface, job(interface, *files))
    return Case(ours, *((job("toolkit", *files), "toolkit") if peer else ()), **targets)


def sized(size, interface="command", **options):
    return captions(spliced(*size), interface, **options)


def profile(interface, name, peer, *words, ratio=2):
    return Case(job(interface, *PURET, name), job(*words, *PURET), peer, ratio)


def tags(files, *words, **targets):
    return Case(command("tags", files[0], "--truth", files[1], *words), **targets)


def tags_beside_sklearn():
    files = tag_matrices(107_859, 81)
    return Case(job("tags", *files), job("sklearn", *files), "scikit-learn", 35, first_ratio=20)


def tags_page():
    files = tag_matrices(10_000, 4500)
    page = tags(files, "--html", SCRATCH / "page.html")
    return Case(page.ours, tags(files).ours, "without the page", 0.25, megabytes=400)


def million():
    ours = sized([10**6], peer=False).ours
    return Case(ours, (*first_release(), *ours[3:]), "release 0.1.0", 2, megabytes=1500)


def one_metric(name):
    ours = command("captions", PURET[0], "-r", PURET[1], "--metrics", name)
    return Case(ours, job("toolkit_metric", *PURET, name), "toolkit")


def diversity():
    """The references of generated images serve as five samples for each."""
    samples, references = spliced(5000, 10, 5)[1], spliced(5000, 10, 1)[1]
    metrics = "length,vocabulary,Div-1,Div-2,mBLEU-4,Self-CIDEr"
    words = samples, "-r", references, "--several", "mean", "--metrics", metrics
    return Case(command("captions", *words))


def correlate():
    fields = "--id-field", "seg_id", "--prediction-field", "hyp", "--grade-field", "human_score"
    files = THUMB / "judgements.jsonl", "-r", THUMB / "references-4.jsonl"
    return Case(command("correlate", *files, *fields))


def reward(kind, *weights, ratio):
    ours = job(kind, *PURET, *weights, module="reward")
    return Case(ours, job("toolkit", *PURET, *weights, module="reward"), "toolkit", ratio)


def compare_tags():
    systems, truths = zip(*(tag_matrices(5000, 80, system) for system in range(3)), strict=True)
    return Case(command("compare", *systems, "--truth", truths[0]), seconds=3)


def installed(tool, **targets):
    """Its megabytes are those on disk."""
    ours, theirs = (
        (sys.executable, "-m", "benchmarks.install", tool, side, *PURET)
        for side in ("annoeval", "toolkit")
    )
    return Case(ours, theirs, "toolkit", cold=True, **targets)


def fixed(*words, **targets):
    return partial(Case, command(*words), **targets)


SYSTEMS = PURET[0], COCO / "viecap.json", COCO / "show-and-tell-all-val2014.json"
LLAVA = DATA / "captions" / "long" / "llava-1.5.jsonl"
THUMB = DATA / "captions" / "thumb"
TOY = ROOT / "examples" / "tags-baseline.csv", ROOT / "examples" / "tags-truth.json"
EXAMPLE = ROOT / "examples" / "predictions.json", ROOT / "examples" / "references.json"
LOAD = "import annoeval; annoeval.load_split('flickr30k', 'karpathy-test').as_captions()"
INTERFACES = "command", "python", "prepared", "drop-in"

# A name of the form 60x5x10 means images, references for each, and words in a caption.
CASES = {
    "fresh machine, COCO test": partial(captions, PURET, ratio=3, cold=True),
    "fresh machine, the README's example": partial(
        Case, captions(EXAMPLE).ours, job("toolkit", *PURET), "toolkit on COCO test", 6, cold=True
    ),
    "fresh machine, pip install and COCO test": partial(installed, "pip", ratio=1, megabytes=500),
    "fresh machine, uv install and COCO test": partial(installed, "uv", ratio=2.5, megabytes=500),
    "COCO test, command": partial(captions, PURET, ratio=50, megabytes=400),
    "COCO test, python": partial(captions, PURET, "python", ratio=100),
    "COCO test, prepared": partial(captions, PURET, "prepared", ratio=350),
    "COCO test, drop-in": partial(captions, PURET, "drop-in", ratio=35),
    "COCO test, stand-in for Java": partial(captions, PURET, "stand-in", ratio=2),
    **{
        f"COCO test, {name} alone, command": partial(one_metric, name)
        for name in ("BLEU", "METEOR", "ROUGE-L", "CIDEr")
    },
    "long answers, command": lambda: captions(long_answers(), ratio=10),
    "long answers, drop-in": lambda: captions(long_answers(), "drop-in"),
    "long answers, stand-in for Java": lambda: captions(long_answers(), "stand-in", ratio=2),
    **{
        f"{'x'.join(map(str, (images, references, words)))}, {interface}": partial(
            sized, (images, words, references), interface
        )
        for images, references, words, interfaces in [
            (1, 5, 10, ["command", "python", "drop-in"]),
            (60, 5, 10, ["command", "python", "drop-in"]),
            (5000, 5, 10, INTERFACES),
            (5000, 1, 10, ["command"]),
            (500, 50, 10, ["command"]),
            (500, 5, 100, ["command"]),
            (60, 1, 500, ["command"]),
        ]
        for interface in interfaces
    },
    "20000x5x10, command": partial(sized, [20_000], peer=False),
    **{f"200000x5x10, {i}": partial(sized, [200_000], i, peer=False) for i in INTERFACES},
    "1000000x5x10, command": million,
    **{
        f"5000x5x10 as {ending}": partial(sized, (5000, 10, 5, ending), peer=False)
        for ending in ("jsonl", "jsonl.gz", "csv", "tsv", "parquet", "xlsx")
    },
    "reward step, token ids": partial(reward, "ids", ratio=100),
    "reward step, text": partial(reward, "text", ratio=50),
    "reward step, text, with BLEU and ROUGE-L": partial(reward, "text", "bleu-rouge", ratio=50),
    "reward step, text, with METEOR too": partial(reward, "text", "all", ratio=50),
    "sacrebleu profile, python": partial(profile, "python", "sacrebleu", "bleuscore", "bleuscore"),
    "sacrebleu profile, prepared": partial(
        profile, "prepared", "sacrebleu", "bleuscore", "bleuscore"
    ),
    "sacrebleu profile, command": partial(
        Case,
        command("captions", PURET[0], "-r", PURET[1], "--profile", "sacrebleu"),
        job("sacrebleu", *PURET),
        "sacrebleu",
        8,
    ),
    **{
        f"rouge-score profile, {interface}": partial(
            profile, interface, "rouge-score", "rouge-score-rs", "rouge", "rouge_score_rs"
        )
        for interface in ("python", "prepared")
    },
    "rouge-score profile, command": partial(
        Case,
        command("captions", PURET[0], "-r", PURET[1], "--profile", "rouge-score"),
        job("whole", "rouge", "rouge_score_rs", *PURET),
        "rouge-score-rs, a whole process",
    ),
    "nltk profile, python": partial(profile, "python", "nltk", "NLTK", "nltk", ratio=10),
    "nltk profile, command": partial(
        Case,
        command("captions", PURET[0], "-r", PURET[1], "--profile", "nltk"),
        job("whole", "nltk", *PURET),
        "NLTK, a whole process",
    ),
    "CHAIR on long answers": fixed("captions", LLAVA, "--metrics", "CHAIRs,CHAIRi"),
    "diversity": diversity,
    "tags 107859x81, python": tags_beside_sklearn,
    "tags 107859x81, command": lambda: tags(tag_matrices(107_859, 81), "--metrics", "MAP,NDCG@5"),
    "tags 100000x5000, command": lambda: tags(tag_matrices(100_000, 5000), megabytes=1000),
    "tags 10000x4500, page": tags_page,
    "tags toy, first run ever": partial(tags, TOY, seconds=1, cold=True),
    "compare 3 caption systems": fixed("compare", *SYSTEMS, "-r", PURET[1], seconds=3),
    "compare 3 taggers": compare_tags,
    "report page": fixed("captions", PURET[0], "-r", PURET[1], "--html", SCRATCH / "page.html"),
    "human score": fixed("human", "-r", PURET[1]),
    "explain": fixed("explain", PURET[0], "-r", PURET[1], "--reported", "CIDEr=144.7"),
    "correlate": correlate,
    "inspect": fixed("inspect", PURET[1]),
    "check": lambda: Case(command("check", check_file())),
    "audit": fixed("audit", PURET[0], "-r", PURET[1], "--function", "benchmarks.jobs:audited"),
    "conformance": fixed("conformance"),
    "prepare Flickr30K": fixed("data", "prepare", "flickr30k", seconds=2, cold=True),
    "load a split, python": partial(Case, job("split", "flickr30k", "karpathy-test"), seconds=0.2),
    "load a split, fresh process": partial(Case, (sys.executable, "-c", LOAD), seconds=0.2),
    "IDF table": fixed("idf", "-r", PURET[1], "--to", SCRATCH / "idf.json"),
    "retrieval, python": lambda: Case(job("retrieval", similarities()), seconds=1),
    "retrieval, command": lambda: Case(command("retrieval", similarities()), seconds=1),
    **protocols.CASES,
    **data.CASES,
}

# Ten times the images may cost at most twelve times the time.
SCALING = "20000x5x10, command", "200000x5x10, command", 12
