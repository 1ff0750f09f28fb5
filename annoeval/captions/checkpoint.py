"""Find a pretrained model's files, in a folder or on the Hugging Face Hub, and name them."""

from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import xxhash

from annoeval.errors import InputError, option
from annoeval.store.fetch import Unavailable
from annoeval.store.mirror import is_offline

# All that is ever downloaded or read: no code, and no pickles.
WEIGHTS = "model*.safetensors"
FILES = [
    WEIGHTS,
    "config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "merges.txt",
]

# The default models stay at one commit. CLIP's is the Hub's own conversion to safetensors, as its
# main branch has only a pickle.
ROBERTA, CLIP = "FacebookAI/roberta-large", "openai/clip-vit-base-patch32"
_COMMITS = {
    ROBERTA: "722cf37b1afa9454edce342e7895e588b6ff1d59",
    CLIP: "c237dc49a33fc61debc9276459120b7eac67e7ef",
}


@dataclass(frozen=True)
class Checkpoint:
    name: str  # As the user gave it.
    folder: Path
    label: str  # For the signature. It changes when the files do.


def require_extra(metric: str, *libraries: str) -> None:
    fix = "install the `models` extra, as with `pip install '.[models]'` in annoeval's clone"
    if absent := [name for name in ("torch", "transformers", *libraries) if not find_spec(name)]:
        raise Unavailable(f"{metric} needs {', '.join(absent)}: {fix}")
    installed = version("transformers")
    if tuple(map(int, installed.split(".")[:2])) < (4, 57):
        raise Unavailable(f"{metric} needs transformers 4.57 or later, not {installed}: {fix}")


def find_checkpoint(name: str, named_by: str) -> Checkpoint:
    """`name` is a folder, or `OWNER/MODEL` with an optional `@REVISION`, from option `named_by`."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        label = f"folder@{_digest(folder)}"
    else:
        repository, _, revision = name.partition("@")
        folder = _snapshot(repository, revision or _COMMITS.get(repository, "main"), named_by)
        label = f"{repository.rpartition('/')[2]}@{folder.name[:8]}"
    if not (folder / "config.json").is_file() or not any(folder.glob(WEIGHTS)):
        raise Unavailable(
            f"{name} lacks config.json or model.safetensors, and pickled weights are never loaded. "
            f"Pass {option(named_by, 'DIR')} or {option(named_by, 'NAME@REVISION')} that has both"
        )
    return Checkpoint(name, folder, label)


def _snapshot(repository: str, revision: str, named_by: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    offline = is_offline(None)
    try:
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=FILES, local_files_only=offline
            )
        )
    except HFValidationError:
        raise InputError(
            f"{option(named_by, repository)} is neither a folder nor a name on Hugging Face"
        ) from None
    except Exception as error:  # Each version of the client has its own library's errors.
        said = str(error).strip().partition("\n")[0]
        why = "not tried, being offline" if offline else said
        raise Unavailable(
            f"{repository} is not a folder, and could not be downloaded from Hugging Face. Where "
            f"it can be, run `hf download {repository} --revision {revision} --local-dir DIR`, "
            f"and then pass {option(named_by, 'DIR')}",
            [why],
        ) from None


def _digest(folder: Path) -> str:
    hashed = xxhash.xxh3_64()
    for path in sorted(path for pattern in FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                hashed.update(block)
    return hashed.hexdigest()[:8]
