"""CLIPScore and RefCLIPScore (Hessel et al., 2021), with the original's prefix, crop and cut.

    CLIPScore = 2.5 max(cosine of the caption and the image, 0)

RefCLIPScore is the harmonic mean of that and the caption's best cosine with a reference.
"""

import html
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from annoeval.backports import Self
from annoeval.captions.batch import Batch, Corpus
from annoeval.captions.metric import CaptionMetric, mean_rows, mean_scores
from annoeval.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

    from annoeval.captions.checkpoint import Checkpoint

WEIGHT = 2.5
PREFIX = "A photo depicts "
MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
DEVIATION = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)

_IMAGES_PER_STEP = 32


class Caption(NamedTuple):
    vector: np.ndarray  # Of length 1.
    was_cut: bool = False


_Prepared = tuple["Encoder", dict[Path, np.ndarray], dict[str, Caption]]  # Images and references.


def clipscore(
    image: np.ndarray, candidate: Caption, references: Sequence[Caption]
) -> tuple[float, float]:
    """CLIPScore and RefCLIPScore. The original does not clamp the cosine with a reference."""
    score = WEIGHT * max(float(image @ candidate.vector), 0)
    closest = max((float(each.vector @ candidate.vector) for each in references), default=0)
    total = score + closest
    return score, 2 * score * closest / total if total else 0


class ClipScore(CaptionMetric):
    names = ("CLIPScore", "RefCLIPScore")
    options = ("clip_model", "device")

    clip_model: str | None = None
    device: str | None = None
    checkpoint: "Checkpoint"

    def configure(self, names: Sequence[str], options: Mapping[str, Any]) -> Self:
        from annoeval.captions.checkpoint import CLIP, find_checkpoint, require_extra

        metric = super().configure(names, options)
        metric.needs_references = "RefCLIPScore" in names
        metric.english_only = metric.clip_model is None
        require_extra(names[0], "ftfy", "PIL")
        metric.checkpoint = find_checkpoint(str(metric.clip_model or CLIP), "clip-model")
        return metric

    def signature(self) -> dict[str, str]:
        return {"clip": self.checkpoint.label}

    def prepare(self, corpus: Corpus) -> _Prepared:
        paths = corpus.images  # Say that one is missing before the model is loaded.
        encoder = Encoder(self.checkpoint, self.device)
        groups = corpus.references if self.needs_references else []
        references = encoder.encode([text for group in groups for text in group])
        return encoder, encoder.encode_images(paths), references

    def statistics(self, batch: Batch, prepared: _Prepared) -> np.ndarray:
        """How many predictions and references were cut, and then the rows of the two means."""
        encoder, images, known = prepared
        candidates = encoder.encode(batch.predictions)
        rows = []
        for text, path, texts in zip(
            batch.predictions, batch.images, batch.references, strict=True
        ):
            references = [known[each] for each in texts] if self.needs_references else []
            cut = candidates[text].was_cut, sum(each.was_cut for each in references)
            rows.append((*cut, *clipscore(images[path], candidates[text], references)))
        return mean_rows(*np.reshape(rows, (-1, 4)).T)

    def scores(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return mean_scores(self.names, rows[:, 2:])

    def notes(self, totals: np.ndarray) -> Iterator[str]:
        predictions, references, _, _, count = totals[0].astype(int)
        why = "and what follows CLIP's limit on tokens does not count"
        if predictions:
            yield f"CLIPScore cut {predictions:,} of {count:,} predictions, {why}"
        if references:
            yield f"RefCLIPScore cut {references:,} of the references, {why}"


class Encoder:
    """CLIP, for text and for images."""

    def __init__(self, checkpoint: "Checkpoint", device: str | None) -> None:
        from annoeval.captions import pretrained

        config = pretrained.load_config(checkpoint, ["clip"])
        self.model = pretrained.Model(checkpoint, config, device)
        self.model.tokenizer.backend_tokenizer.normalizer = None  # `cleaned` takes its place.
        self.limit = config.text_config.max_position_embeddings
        self.pixels = partial(pixels, side=config.vision_config.image_size)

    def encode(self, texts: Sequence[str]) -> dict[str, Caption]:
        spelt = {text: cleaned(PREFIX + text) for text in dict.fromkeys(texts)}
        embedded = self.model.embed_texts(self._text_features, spelt, self.limit)
        return {text: Caption(vector, was_cut) for text, _, vector, was_cut in embedded}

    def encode_images(self, paths: Sequence[Path]) -> dict[Path, np.ndarray]:
        paths = list(dict.fromkeys(paths))
        steps = [paths[at : at + _IMAGES_PER_STEP] for at in range(0, len(paths), _IMAGES_PER_STEP)]
        return self.model.embed(self._image_features, steps, self.pixels, " images")

    def _text_features(self, ids: "Tensor") -> "Tensor":
        clip = self.model.network
        return clip.text_projection(clip.text_model(input_ids=ids).pooler_output)

    def _image_features(self, images: "Tensor") -> "Tensor":
        clip = self.model.network
        return clip.visual_projection(clip.vision_model(pixel_values=images).pooler_output)


def cleaned(text: str) -> str:
    """What OpenAI's tokenizer splits. That of transformers leaves out the repairs."""
    import ftfy

    repaired = html.unescape(html.unescape(ftfy.fix_text(text)))
    return " ".join(repaired.split()).lower()


def pixels(path: Path, side: int) -> np.ndarray:
    """The centre square, channels first. The crop of transformers can be a pixel off."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            width, height = (side * length // min(image.size) for length in image.size)
            resized = image.resize((width, height), Image.Resampling.BICUBIC)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image ({error}); replace it") from None
    left, top = round((width - side) / 2), round((height - side) / 2)
    square = resized.crop((left, top, left + side, top + side)).convert("RGB")
    return ((np.asarray(square, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)
