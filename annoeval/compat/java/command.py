"""Read a Java command line. Answer it if we know every word of it, and otherwise pass it on."""

# ruff: noqa: T201 - this is a command

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from annoeval.compat import journal
from annoeval.compat.published import METEOR_JAR, PARAPHRASES, TOKENIZER_JAR, is_archive
from annoeval.errors import InputError

# Options of the virtual machine that change no result.
_HARMLESS = re.compile(
    r"-(Xm[xsn]|Xss|m[xs])\d+[kmgKMG]?|-server"
    r"|-Dfile\.encoding=(?i:utf-?8)|-Duser\.language=en|-Duser\.country=\w*"
)
_CLASS_PATH = ("-cp", "-classpath", "--class-path")
_TOKENIZER_CLASS = "edu.stanford.nlp.process.PTBTokenizer"
_METEOR_OPTIONS = {
    " ".join(options)
    for given in (["-stdio", "-norm", "-l en"], ["-stdio", "-norm"])
    for options in permutations(given)
}


class Call(NamedTuple):
    name: str
    answer: Callable[[], None]


def main(words: list[str]) -> int:
    try:
        call = recognise(words)
        if call is None:
            _become_real_java(words)
        else:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads would spin.
            journal.note(journal.FOR_JAVA, call.name)
            call.answer()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The caller has gone.
        return 141
    except (InputError, OSError) as error:
        # The toolkit never reads METEOR's standard error, so the run's last line repeats this.
        journal.note(journal.FAILED, str(error))
        print(f"annoeval: error: {error}", file=sys.stderr)
        return 2
    return 0


def recognise(words: list[str]) -> Call | None:
    match [word for word in words if not _HARMLESS.fullmatch(word)]:
        case ["-jar", jar, "-", "-", *options]:
            return _meteor(Path(jar), options)
        case [flag, jar, name, *options] if flag in _CLASS_PATH and name == _TOKENIZER_CLASS:
            return _tokenizer(jar, options)
    return None


def _meteor(jar: Path, options: list[str]) -> Call | None:
    table = jar.resolve().parent / PARAPHRASES
    is_published = is_archive(jar, METEOR_JAR) and is_archive(table, PARAPHRASES)
    is_known = " ".join(options) in _METEOR_OPTIONS
    return Call("METEOR", _serve_meteor) if is_published and is_known else None


def _tokenizer(class_path: str, words: list[str]) -> Call | None:
    options = {word for word in words if word.startswith("-")}
    files = [word for word in words if word not in options]
    if options - {"-lowerCase"} != {"-preserveLines"} or len(files) > 1:
        return None
    if any(file.endswith(".gz") for file in files):  # The jar would unpack it.
        return None
    if os.pathsep in class_path or not is_archive(Path(class_path), TOKENIZER_JAR):
        return None
    return Call("tokenizer", partial(_tokenize, files, "-lowerCase" in options))


def _serve_meteor() -> None:
    # Callers start many that they never ask, so nothing is loaded before the first line.
    for line in sys.stdin.buffer:
        from annoeval.compat.meteor import answer

        _write(answer(line.decode(errors="replace").removesuffix("\n")) + "\n")


def _tokenize(files: list[str], lower_case: bool) -> None:
    from annoeval.compat.tokenizer import jar_lines

    content = Path(files[0]).read_bytes() if files else sys.stdin.buffer.read()
    _write("\n".join(jar_lines(content.decode(errors="replace").split("\n"), lower_case)))


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _become_real_java(words: list[str]) -> None:
    from annoeval.compat.java.launcher import real_java

    java = real_java()
    if java is None:
        raise InputError(
            f"`java {' '.join(words)}` needs a real Java, and PATH has none. annoeval answers only "
            f"for the published {TOKENIZER_JAR} and {METEOR_JAR}, in English, with the toolkit's "
            "options. Install Java for anything else"
        )
    jars = [Path(word).name for word in words if word.endswith(".jar")]
    journal.note(journal.REAL_JAVA, jars[0] if jars else "another program")
    os.execv(java, [java, *words])
