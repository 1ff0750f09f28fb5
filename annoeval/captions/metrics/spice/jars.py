"""SPICE's jars: its own from the pycocoevalcap package, and CoreNLP's from Stanford."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

from annoeval.errors import InputError
from annoeval.store.archives import members
from annoeval.store.fetch import PinnedFile, Unavailable, cached_copies, digest, fetch
from annoeval.store.files import cache_folder, whole_file

_SPICE_SHA256 = "6c6a73ae6dd108667047c1818707590413934dcb9f1a62cef6469059b41b3d59"
CORENLP = (
    PinnedFile(
        name="stanford-corenlp-3.6.0.jar",
        size=7_270_741,
        sha256="d341d5863276f55782c5ef73212222d6b3b48e02ae1951ab6de7618d28b12742",
    ),
    PinnedFile(
        name="stanford-corenlp-3.6.0-models.jar",
        size=378_116_526,
        sha256="d285157bd7887ee3018094b5dbae092e49088b023361ccdb550ee1daf9b2c9bd",
    ),
)
RELEASE = PinnedFile(
    name="stanford-corenlp-full-2015-12-09.zip",
    urls=[
        f"{folder}/stanford-corenlp-full-2015-12-09.zip"
        for folder in (
            "https://downloads.cs.stanford.edu/nlp/software",
            "https://nlp.stanford.edu/software",
        )
    ],
    sha256="c3e8f129d56cbcd9747ee6615736fb4bc023c5ea550e50465fdf3138fdb9a187",
)


def class_path() -> list[Path]:
    """SPICE's jar names its other libraries, which lie beside it in `lib`."""
    spice = _installed_spice()
    return [*corenlp(spice.with_name("lib")), spice]


def corenlp(toolkit_lib: Path) -> list[Path]:
    for mirror in (None, toolkit_lib):  # The toolkit may have downloaded them already.
        with suppress(Unavailable):
            return [fetch(jar, mirror) for jar in CORENLP]
    _unpack_release()
    return [fetch(jar) for jar in CORENLP]


def _unpack_release() -> None:
    from filelock import FileLock

    folder = cache_folder() / "files"
    folder.mkdir(parents=True, exist_ok=True)
    targets = {jar.name: folder / str(jar.sha256) / jar.name for jar in CORENLP}
    with FileLock(folder / f"{RELEASE.name}.lock"):  # No other run may delete the zip meanwhile.
        try:
            release = fetch(RELEASE)
        except Unavailable as error:
            raise Unavailable(
                f"SPICE needs Stanford CoreNLP 3.6.0. Put {RELEASE.name}, or the jars "
                f"{' and '.join(targets)}, in a folder, and run `export ANNOEVAL_MIRROR=FOLDER`",
                error.reasons,
            ) from None
        for path, member in members(release, lambda path: path.name in targets):
            with whole_file(targets[path.name]) as staged, staged.open("wb") as file:
                shutil.copyfileobj(member, file)
        for copy in cached_copies(RELEASE):
            copy.unlink()


def _installed_spice() -> Path:
    """Look along the path: the name `pycocoevalcap` may import our drop-in or a project's copy."""
    for folder in sys.path:
        jar = Path(folder, "pycocoevalcap", "spice", "spice-1.0.jar")
        if jar.is_file() and jar.with_name("lib").is_dir() and digest(jar) == _SPICE_SHA256:
            return jar.absolute()
    raise InputError(
        "SPICE needs pycocoevalcap/spice/spice-1.0.jar, which is missing or has been changed. "
        "Restore it with `pip uninstall -y pycocoevalcap && pip install pycocoevalcap==1.2`"
    )
