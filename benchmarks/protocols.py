"""Cases for the other protocols, and their generated inputs."""

import json
from functools import partial

import numpy as np

from benchmarks.case import Case, command
from benchmarks.inputs import PURET, SCRATCH, made, tag_matrices

NUS_WIDE = 107_859, 81


def write_json(name, make):
    return made(name, lambda path: path.write_text(json.dumps(make())))


def long_tailed(rng, choices, size):
    shares = 1 / np.arange(1, choices + 1)
    return rng.choice(choices, size, p=shares / shares.sum())


def completion_files(images=20_000, tags=291):
    """As IAPR TC-12: scores, the names of their columns, and about five true tags an image."""

    def truth(part):
        drawn = long_tailed(np.random.default_rng(0), tags, (images, 6)).tolist()
        return {
            row: [f"tag{tag}" for tag in sorted(set(own))[part]] for row, own in enumerate(drawn)
        }

    names = "\n".join(f"tag{tag}" for tag in range(tags))
    return {
        "scores": tag_matrices(images, tags)[0],
        "tags": made("completion-tags.txt", lambda path: path.write_text(names)),
        "truth": write_json("completion-truth.json", partial(truth, slice(None))),
        "observed": write_json("completion-observed.json", partial(truth, slice(0, None, 2))),
        "hidden": write_json("completion-hidden.json", partial(truth, slice(1, None, 2))),
    }


def split_completion():
    truth = completion_files()["truth"]
    words = "--truth", truth, "--noise", "0.2", "--to", SCRATCH / "completion"
    return Case(command("completion", "split", *words))


def score_completion():
    files = completion_files()
    words = [word for name in ("tags", "observed", "hidden") for word in (f"--{name}", files[name])]
    return Case(command("completion", "score", files["scores"], *words))


def posts(count, length, seed):
    """The same users and images for any seed, with other tags."""
    rng = np.random.default_rng(0)
    owners = zip(rng.integers(count // 10, size=count), long_tailed(rng, count, count), strict=True)
    tags = long_tailed(np.random.default_rng(seed), 5000, (count, length)).tolist()
    return [
        {
            "user": f"u{user}",
            "image_id": f"i{image}",
            "tags": [f"t{tag}" for tag in dict.fromkeys(own)],
        }
        for (user, image), own in zip(dict.fromkeys(owners), tags, strict=False)
    ]


def split_personal():
    def write(path):
        rows = (
            f"{p['user']},{p['image_id']},{tag}" for p in posts(100_000, 4, 1) for tag in p["tags"]
        )
        path.write_text("\n".join(["user,image_id,tag", *rows]))

    triples = made("personal-triples.csv", write)
    return Case(command("personal", "split", triples, "--core", "3", "--to", SCRATCH / "personal"))


def score_personal():
    predictions = write_json("personal-predictions.json", partial(posts, 20_000, 12, 2))
    test = write_json("personal-test.json", partial(posts, 20_000, 4, 1))
    return Case(command("personal", "score", predictions, "--test", test))


def embeddings():
    """As COCO's 5K test."""

    def write(rows, path):
        np.save(path, np.random.default_rng(rows).standard_normal((rows, 512), np.float32))

    images, captions = (made(f"embeddings-{n}.npy", partial(write, n)) for n in (5000, 25_000))
    return Case(
        command("retrieval", "--image-embeddings", images, "--caption-embeddings", captions)
    )


def dense(images=5000, regions=50, found=100):
    """As Visual Genome's test split. Each predicted box is a true one, moved a little."""

    def records(count, predicted):
        texts = [row["caption"] for row in json.loads(PURET[1].read_bytes())["annotations"]]
        phrases = [" ".join(text.split()[:5]) for text in texts]
        layout, rng = np.random.default_rng(0), np.random.default_rng(1)
        for image in range(images):
            own = np.arange(count) % regions
            boxes = layout.integers([0, 0, 20, 20], [400, 300, 300, 250], (regions, 4))[own]
            chosen = layout.integers(len(phrases) - 1, size=regions)[own]
            record = {"image_id": image}
            if predicted:
                boxes = (boxes + rng.integers(-15, 16, boxes.shape)).clip(0)
                chosen = chosen + rng.integers(2, size=count)
                record["scores"] = rng.random(count).round(6).tolist()
            yield record | {"boxes": boxes.tolist(), "captions": [phrases[at] for at in chosen]}

    predictions = write_json("dense-predictions.json", lambda: list(records(found, True)))
    truth = write_json("dense-truth.json", lambda: list(records(regions, False)))
    return Case(command("dense", predictions, "--truth", truth))


def sklearn_protocol():
    scores, truth = tag_matrices(*NUS_WIDE)
    return Case(
        command("tags", scores, "--truth", truth, "--protocol", "sklearn", "--threshold", "0")
    )


CASES = {
    "tags 107859x81, sklearn protocol, command": sklearn_protocol,
    "completion, split 20000 images": split_completion,
    "completion, score 20000x291": score_completion,
    "personal, split 100000 posts": split_personal,
    "personal, score 20000 posts": score_personal,
    "retrieval from embeddings, command": embeddings,
    "dense, 5000 images of 100 boxes": dense,
}
