"""Load a checkpoint and run it, in float32. Importing this module takes seconds."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from typing import TypeVar

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoTokenizer, PretrainedConfig, PreTrainedModel

from annoeval.captions.checkpoint import WEIGHTS, Checkpoint
from annoeval.errors import InputError, option, some
from annoeval.store.progress import progress

TokenIds = tuple[int, ...]
Forward = Callable[[torch.Tensor], torch.Tensor]
_Item = TypeVar("_Item")

_TOKENS_PER_STEP = 2048


def load_config(checkpoint: Checkpoint, types: Collection[str]) -> PretrainedConfig:
    with _loading(checkpoint):
        fields, _ = PretrainedConfig.get_config_dict(checkpoint.folder)
        model_type = fields.get("model_type")
        if model_type not in types:
            raise ValueError(f"its type is {model_type}, and this metric takes {', '.join(types)}")
        # A config may name an attention kernel for transformers to download and run.
        return transformers.AutoConfig.from_pretrained(
            checkpoint.folder, trust_remote_code=False, attn_implementation="eager"
        )


class Model:
    """A checkpoint's tokenizer and network. The vectors that it gives have length 1."""

    def __init__(
        self, checkpoint: Checkpoint, config: PretrainedConfig, device: str | None
    ) -> None:
        self.device = _choose_device(device)
        folder = checkpoint.folder
        with _loading(checkpoint):
            # Without these, transformers 5 makes a tokenizer that knows no word.
            if not any([*folder.glob("tokenizer.json"), *folder.glob("vocab.*")]):
                raise ValueError("it has no tokenizer.json; save the tokenizer beside the model")
            self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            network = _load_network(checkpoint, config)
        if self.device == "cpu" and torch.backends.mkl.is_available():
            for module in network.modules():
                if type(module) is torch.nn.Linear:
                    module.__class__ = _OneDnnLinear
        self.network = network.to(self.device).eval()

    def embed_texts(
        self, forward: Forward, spelt: Mapping[str, str], limit: int
    ) -> Iterator[tuple[str, TokenIds, np.ndarray, bool]]:
        """Each text with the tokens of its spelling, their vectors, and whether it was cut."""
        whole = self._token_ids(spelt.values())
        kept = [ids if len(ids) <= limit else (*ids[: limit - 1], ids[-1]) for ids in whole]
        steps = list(_of_one_length(dict.fromkeys(kept)))
        vectors = self.embed(forward, steps, partial(np.array, dtype=np.int64), " captions")
        for text, ids, uncut in zip(spelt, kept, whole, strict=True):
            yield text, ids, vectors[ids], ids != uncut

    def embed(
        self,
        forward: Forward,
        steps: Sequence[Sequence[_Item]],
        as_input: Callable[[_Item], np.ndarray],
        unit: str,
    ) -> dict[_Item, np.ndarray]:
        found: dict[_Item, np.ndarray] = {}
        with (
            progress("embedding", sum(map(len, steps)), unit) as bar,
            torch.inference_mode(),
            # A training loop that calls us may have asked for half precision.
            torch.autocast(torch.device(self.device).type, enabled=False),
        ):
            for step in steps:
                inputs = torch.from_numpy(np.stack(list(map(as_input, step))))
                vectors = torch.nn.functional.normalize(forward(inputs.to(self.device)), dim=-1)
                found.update(zip(step, vectors.cpu().numpy(), strict=True))
                bar.update(len(step))
        return found

    def _token_ids(self, texts: Collection[str]) -> list[TokenIds]:
        """Uncut, with the start and end tokens."""
        if not texts:
            return []
        # JSON can hold half of an emoji, which the tokenizer cannot take. It becomes U+FFFD.
        valid = [t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts]
        return list(map(tuple, self.tokenizer(valid, truncation=False, verbose=False)["input_ids"]))


def _load_network(checkpoint: Checkpoint, config: PretrainedConfig) -> PreTrainedModel:
    """We read the tensors ourselves, so that no file can point transformers to a pickle."""
    tensors: dict[str, torch.Tensor] = {}
    for path in checkpoint.folder.glob(WEIGHTS):
        tensors |= load_file(path)
    network, found = transformers.MODEL_MAPPING[type(config)].from_pretrained(
        None,
        config=config,
        state_dict=tensors,
        dtype=torch.float32,
        attn_implementation="eager",
        output_loading_info=True,
    )
    # transformers fills these with random numbers. No metric reads the pooler.
    if absent := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"it lacks the weights {some(absent, 3)}")
    return network


def _choose_device(device: str | None) -> str:
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        why = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(
            f"torch cannot use the device {device!r} ({why}); pass {option('device', 'cpu')}"
        ) from None
    return device


def _of_one_length(sentences: Iterable[TokenIds]) -> Iterator[list[TokenIds]]:
    """Steps in which no sentence needs padding."""
    for length, alike in groupby(sorted(sentences, key=len), len):
        while step := list(islice(alike, max(_TOKENS_PER_STEP // length, 1))):
            yield step


class _OneDnnLinear(torch.nn.Linear):
    """The same float32 product by oneDNN. MKL, torch's default, is much slower on AMD."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return super().forward(inputs.to_mkldnn()).to_dense()


@contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    """One message for a faulty checkpoint, and no report on the layers that we leave out."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(f"cannot load the model {checkpoint.name}: {error}") from None
    finally:
        transformers.logging.set_verbosity(verbosity)
