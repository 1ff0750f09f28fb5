"""Tell the toolkits' published files from edited ones, by digest.

A module is listed only if our class of its name behaves as that version does.
"""

import os
from pathlib import Path

TOKENIZER_JAR = "stanford-corenlp-3.4.1.jar"
METEOR_JAR = "meteor-1.5.jar"
PARAPHRASES = "data/paraphrase-en.gz"  # METEOR looks for this beside its jar.

# An archive ends with the checksums of its content, so its end identifies it.
_END = 1 << 19
_ARCHIVES = {
    TOKENIZER_JAR: "5940df05eeb82129",
    METEOR_JAR: "102ab30309b7e7a7",
    PARAPHRASES: "c29e7c6793f7557e",
}

# pycocoevalcap 1.2, from PyPI.
_PYPI = {
    "pycocoevalcap.eval": "2d3a3bd8b72aefa9",
    "pycocoevalcap.spice.spice": "4595b4c46894516e",
    "pycocoevalcap.tokenizer.ptbtokenizer": "ded90551127b8a4b",
    "pycocoevalcap.bleu.bleu": "05b74a92b32e071e",
    "pycocoevalcap.bleu.bleu_scorer": "413ccfef71b88c5f",
    "pycocoevalcap.meteor.meteor": "5ac9a2f6d7e1e049",
    "pycocoevalcap.rouge.rouge": "24f1fd7a3b87e7d9",
    "pycocoevalcap.cider.cider": "268b71cb096ccd10",
    "pycocoevalcap.cider.cider_scorer": "299037838373391c",
}
# tylin/coco-caption at 3a9afb2.
_TYLIN = {
    "pycocoevalcap.eval": "3cb0d00a5e4145fb",
    "pycocoevalcap.spice.spice": "d1b4bdf963c400ec",
    "pycocoevalcap.tokenizer.ptbtokenizer": "663c7aca1b104404",
    "pycocoevalcap.bleu.bleu": "12b09828fc66e3bf",
    "pycocoevalcap.bleu.bleu_scorer": "62391869b1182fe1",
    "pycocoevalcap.meteor.meteor": "144d6131c78ce7f2",
    "pycocoevalcap.rouge.rouge": "59f2ba8e43be852f",
    "pycocoevalcap.cider.cider": "544562f4f8aa79bd",
    "pycocoevalcap.cider.cider_scorer": "13e222f84e82d74b",
}
# ruotianluo/coco-caption at ea20010, but for `eval`, which adds WMD, and `meteor`, which sorts.
_LUO_COCO = {
    "pycocoevalcap.tokenizer.ptbtokenizer": "423f16d18a3fbf12",
    "pycocoevalcap.bleu.bleu": "96c7400d389e71d2",
    "pycocoevalcap.bleu.bleu_scorer": "e7a7772a01712bcb",
    "pycocoevalcap.rouge.rouge": "f91303e926aa75f2",
    "pycocoevalcap.cider.cider": "1b1f2287f395b010",
    "pycocoevalcap.cider.cider_scorer": "d57b1e931be5e81e",
}
# gabrielsantosrv/coco-caption at b5f2753, a fork of that one, differs here in a comment.
_SANTOS = {"pycocoevalcap.cider.cider": "d480b22d6c77d74b"}
# vrama91/cider at f281464.
_VRAMA = {
    "pyciderevalcap.eval": "8aff488c3a40f391",
    "pyciderevalcap.tokenizer.ptbtokenizer": "a866c8ecca07ebd1",
    "pyciderevalcap.cider.cider": "7c76aedd7d6d7dc9",
    "pyciderevalcap.cider.cider_scorer": "5f43d4e84b0d96e4",
    "pyciderevalcap.ciderD.ciderD": "f30ab8cbc09e9a5d",
    "pyciderevalcap.ciderD.ciderD_scorer": "dad1808d9194e827",
}
# ruotianluo/cider at dbb3960.
_LUO_CIDER = {
    "pyciderevalcap.eval": "09a7e9197a311675",
    "pyciderevalcap.tokenizer.ptbtokenizer": "97a4cd6f95a8c40a",
    "pyciderevalcap.cider.cider": "a08b4de14dad5c90",
    "pyciderevalcap.cider.cider_scorer": "0c3decf4ebf446d8",
    "pyciderevalcap.ciderD.ciderD": "64b74f53d5bb428f",
    "pyciderevalcap.ciderD.ciderD_scorer": "90d40fa9fd2edcf4",
}
# What differs at e9b736d, which ImageCaptioning.pytorch pins.
_LUO_SELF_CIDER = {
    "pyciderevalcap.cider.cider": "0e400e5c0aab94a6",
    "pyciderevalcap.cider.cider_scorer": "99227f07a30565ab",
    "pyciderevalcap.ciderD.ciderD": "303d2bf3eeb1fe42",
    "pyciderevalcap.ciderD.ciderD_scorer": "51295884866e644d",
}
FOR_PYTHON_2 = (_TYLIN, _VRAMA)
_ALL = (_PYPI, _LUO_COCO, _SANTOS, _LUO_CIDER, _LUO_SELF_CIDER, *FOR_PYTHON_2)


def is_published(module: str, source: bytes, versions: tuple[dict[str, str], ...] = _ALL) -> bool:
    digest = _digest(source.replace(b"\r\n", b"\n"))  # Git may have changed the line endings.
    return any(version.get(module) == digest for version in versions)


def pypi_file(module: str, folder: str) -> Path | None:
    """The module's file in this entry of the path, if it is as PyPI has it."""
    file = Path(folder, *module.split(".")).with_suffix(".py")
    return file if file.is_file() and is_published(module, file.read_bytes(), (_PYPI,)) else None


def holds_pypi_version(folder: str) -> bool:
    is_installed = Path(folder, "pycocoevalcap-1.2.dist-info").is_dir()
    return is_installed and all(pypi_file(module, folder) for module in _PYPI)


def is_archive(path: Path, name: str) -> bool:
    """Whether `path` is the archive published as `name`.

    Many copies of the toolkit leave these large files out. Then the name decides.
    """
    if not path.is_file():
        return path.name == Path(name).name
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _END, 0))
        return _digest(file.read()) == _ARCHIVES[name]


def _digest(content: bytes) -> str:
    import hashlib  # It loads OpenSSL, which the process that starts a run does not need.

    return hashlib.sha256(content).hexdigest()[:16]
