"""Against OpenAI's CLIP package, on a small model with random weights."""

import json

import numpy as np
import pytest

import annoeval
from annoeval.captions.checkpoint import find_checkpoint
from annoeval.captions.metrics import clipscore

pytestmark = pytest.mark.heavy

TEXTS = [
    "A dog runs.",
    "",
    "  It's 1,234 O'CLOCK!!\tisn’t  it?\n",
    "“Fish &amp;amp; chips” in a cafÃ©, <b>cafe&#769;</b>",
    "Ｆｕｌｌ ｗｉｄｔｈ İstanbul ΟΔΟΣ 猫 🙂 ½",
    "a cat <|endoftext|> and a dog",
    "cat " * 72,  # With the prefix, the start and the end, just 77 tokens.
    "cat " * 73,
    "A long story about a bird. " * 20,
]
SHAPES = [
    ("RGB", 640, 427, "jpg"),
    ("RGB", 427, 640, "jpg"),
    ("RGB", 500, 375, "png"),
    ("RGB", 225, 224, "png"),
    ("RGB", 224, 227, "png"),
    ("L", 30, 47, "png"),
    ("P", 300, 260, "png"),
    ("RGBA", 260, 300, "png"),
    ("CMYK", 333, 250, "jpg"),
]
# The parts of OpenAI's names for tensors, and what transformers has in their place, in order.
RENAMED = {
    "visual.transformer.resblocks": "vision_model.encoder.layers",
    "transformer.resblocks": "text_model.encoder.layers",
    "visual.class_embedding": "vision_model.embeddings.class_embedding",
    "visual.conv1": "vision_model.embeddings.patch_embedding",
    "visual.positional_embedding": "vision_model.embeddings.position_embedding.weight",
    "positional_embedding": "text_model.embeddings.position_embedding.weight",
    "token_embedding": "text_model.embeddings.token_embedding",
    "visual.ln_pre": "vision_model.pre_layrnorm",
    "visual.ln_post": "vision_model.post_layernorm",
    "ln_final": "text_model.final_layer_norm",
    "visual.proj": "visual_projection",
    "ln_": "layer_norm",
    ".attn.": ".self_attn.",
    "c_fc": "fc1",
    "c_proj": "fc2",
}


@pytest.fixture(scope="module")
def original():
    import torch
    from clip.model import CLIP

    torch.manual_seed(0)
    return CLIP(16, 224, 2, 64, 32, 77, 49408, 64, 1, 2).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def model(original, tmp_path_factory):
    """The folder of that model in the format of transformers."""
    import transformers
    from clip.simple_tokenizer import SimpleTokenizer

    tensors = {}
    for name, tensor in original.state_dict().items():
        for theirs, ours in RENAMED.items():
            name = name.replace(theirs, ours)
        if "in_proj_" in name:
            for part, third in zip("qkv", tensor.chunk(3), strict=True):
                tensors[name.replace("in_proj_", f"{part}_proj.")] = third
        elif name.endswith("_projection"):
            tensors[f"{name}.weight"] = tensor.T
        else:
            tensors[name] = tensor
    tower = {"hidden_size": 64, "intermediate_size": 256}
    tower |= {"num_hidden_layers": 2, "num_attention_heads": 1}
    config = transformers.CLIPConfig(text_config=tower, vision_config=tower, projection_dim=16)
    converted = transformers.CLIPModel(config)
    converted.load_state_dict(tensors)
    folder = tmp_path_factory.mktemp("clip")
    converted.save_pretrained(folder)
    words = SimpleTokenizer()
    (folder / "vocab.json").write_text(json.dumps(words.encoder))
    merges = ["#version: 0.2", *map(" ".join, words.bpe_ranks)]
    (folder / "merges.txt").write_text("\n".join(merges) + "\n", "utf-8")
    return folder


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    from PIL import Image

    folder, random = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    for number, (mode, width, height, ending) in enumerate(SHAPES):
        image = Image.fromarray(random.integers(0, 256, (height, width, 4), np.uint8))
        turned = Image.Exif()
        turned[0x0112] = 6  # The original ignores this.
        image = image if mode == "RGBA" else image.convert("RGB").convert(mode)
        image.save(folder / f"{number}.{ending}", exif=turned)
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def theirs(original, images):
    import clip
    import torch
    from PIL import Image

    pixels = torch.stack([clip.clip._transform(224)(Image.open(path)) for path in images])
    ids = clip.tokenize(["A photo depicts " + text for text in TEXTS], truncate=True)
    vectors = original.encode_image(pixels), original.encode_text(ids)
    return pixels.numpy(), ids.tolist(), *((v / v.norm(dim=1)[:, None]).numpy() for v in vectors)


def test_pixels_token_ids_and_embeddings(model, images, theirs):
    pixels, ids, image_vectors, text_vectors = theirs
    encoder = clipscore.Encoder(find_checkpoint(str(model), "clip-model"), "cpu")
    assert np.array_equal([clipscore.pixels(path, 224) for path in images], pixels)
    spelt = {text: clipscore.cleaned(clipscore.PREFIX + text) for text in TEXTS}
    ours = encoder.model.embed_texts(encoder._text_features, spelt, 77)
    assert [[*each, *[0] * (77 - len(each))] for _, each, _, _ in ours] == ids
    assert abs(np.array([*encoder.encode_images(images).values()]) - image_vectors).max() < 1e-5
    captions = encoder.encode(TEXTS).values()
    assert abs(np.array([each.vector for each in captions]) - text_vectors).max() < 1e-5


def test_scores_and_the_count_of_cut_captions(model, images, theirs):
    *_, image_vectors, text_vectors = theirs
    references = {image: [TEXTS[0], TEXTS[-1]] for image in range(len(TEXTS))}
    result = annoeval.score_captions(
        dict(enumerate(TEXTS)),
        references,
        "CLIPScore, RefCLIPScore",
        images=images[0].parent,
        clip_model=model,
        markers="keep",
        reference_layout="keyed",  # They are the same for every image on purpose.
    )
    plain = 2.5 * (image_vectors * text_vectors).sum(axis=1).clip(0)
    closest = (text_vectors @ text_vectors[[0, -1]].T).max(axis=1)
    assert (plain > 0).any()
    assert result.image_scores["CLIPScore"] == pytest.approx(plain, abs=1e-5)
    harmonic = 2 * plain * closest / (plain + closest)
    assert result.image_scores["RefCLIPScore"] == pytest.approx(harmonic, abs=1e-5)
    notes = "\n".join(result.notes)
    assert "cut 2 of 9 predictions" in notes and "cut 9 of the references" in notes


def test_the_command_needs_images_and_no_references(cli, model, images, tmp_path):
    predictions = tmp_path / "predictions.json"
    predictions.write_text(json.dumps({"0": "A dog.", "1": "A cat."}))
    words = "captions", predictions, "--metrics", "CLIPScore", "--clip-model", model
    assert "|clip:folder@" in cli(*words, "--images", images[0].parent).out
    assert "pass `--images DIR`" in cli(*words).err
    (tmp_path / "0.jpg").write_bytes(images[0].read_bytes())
    assert "has no file, or several, for image '1'" in cli(*words, "--images", tmp_path).err
    (tmp_path / "1.jpg").write_bytes(images[1].read_bytes()[:2000])
    assert "1.jpg cannot be read as an image" in cli(*words, "--images", tmp_path).err
