"""One URL to one file. `requests` follows redirects and retries; a cut transfer is resumed.

The resuming is ours because pooch, smart_open, parfive and pypdl fail or start again after a cut.
"""

import re
import sys
import time
from math import inf
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry
from tqdm import tqdm
from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError, ReadTimeoutError

from annoeval.errors import InputError
from annoeval.store.progress import progress

MOST_BYTES = 16 << 30  # for a file whose size is not on record
STALLS = 3  # transfers in a row that may break without adding a byte
SILENCES = 2  # and that may time out
TIMEOUT = (10, 20)  # seconds to connect, and between bytes
SHUNNED_SECONDS = 60  # A job asks one server for many files, and should wait for it only once.

# By server, in `time.monotonic()`.
_last_answer: dict[str, float] = {}
_shunned_until: dict[str, float] = {}


class _AnnouncedRetry(Retry):
    def sleep_for_retry(self, response: BaseHTTPResponse) -> bool:
        if (seconds := self.get_retry_after(response)) and sys.stderr:
            tqdm.write(f"waiting {seconds:.0f} s, as the server's Retry-After asks", sys.stderr)
        return super().sleep_for_retry(response)


# Only statuses. `download` retries broken connections, since it knows how far they came.
RETRY = _AnnouncedRetry(
    total=4,
    connect=0,
    read=False,
    other=0,
    backoff_factor=0.5,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=60,
)


def new_session() -> requests.Session:
    session = requests.Session()
    # Sizes, ranges and checksums all refer to the file as it is stored.
    session.headers["Accept-Encoding"] = "identity"
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session


def download(session: requests.Session, url: str, part: Path, most: int = MOST_BYTES) -> None:
    """Complete `part` from `url`. After a failure it keeps the bytes that a rerun can build on."""
    server = urlsplit(url).netloc
    if time.monotonic() < _shunned_until.get(server, -inf):
        raise InputError("not tried, as the server has just been silent")
    part.touch()
    stalls = silences = furthest = 0
    while stalls < STALLS:
        timed_out = False
        try:
            if _transfer(session, url, part, most):
                return
            problem = "the server's ranges do not add up to the file"
        except requests.exceptions.SSLError as error:
            raise InputError(_tls_problem(error)) from error
        except (requests.Timeout, ReadTimeoutError):
            problem, timed_out = "the server is silent", True
        except requests.ConnectionError as error:
            problem = f"no answer ({type(error).__name__})"
        except requests.RequestException as error:
            raise InputError(f"no usable answer ({type(error).__name__})") from error
        except HTTPError:
            problem = f"the connection broke after {part.stat().st_size:,} bytes"
        if (reached := part.stat().st_size) > furthest:
            stalls, silences, furthest = 0, 0, reached
        else:
            stalls += 1
        if timed_out:
            silences += 1
        if silences == SILENCES:
            _shun(server)
            break
    raise InputError(problem)


def _shun(server: str) -> None:
    """Unless it is answering other threads."""
    now = time.monotonic()
    if now - _last_answer.get(server, -inf) >= TIMEOUT[1]:
        _shunned_until[server] = now + SHUNNED_SECONDS


def _tls_problem(error: Exception) -> str:
    if refused := re.search(r"certificate verify failed: (.+?) \(_ssl", str(error)):
        return (
            f"its TLS certificate was refused ({refused[1]}); if your network has a certificate "
            "authority of its own, name that in REQUESTS_CA_BUNDLE"
        )
    return f"no TLS connection could be made ({error})"


def _transfer(session: requests.Session, url: str, part: Path, most: int) -> bool:
    """Ask for what `part` lacks. True if it is then whole."""
    have = part.stat().st_size
    headers = {"Range": f"bytes={have}-"} if have else {}
    with session.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        _last_answer[urlsplit(url).netloc] = time.monotonic()
        span = response.headers.get("Content-Range", "")
        if response.status_code == 200:
            _write(response, part, 0, most, _is_encoded(url, response))
            return True
        if response.status_code not in (206, 416):
            raise InputError(f"HTTP {response.status_code}")
        if response.status_code == 416 and have and span in ("", f"bytes */{have}"):
            return True  # There is nothing past what we have.
        given = re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", span)
        # The range of an encoded answer counts other bytes than ours.
        if not given or int(given[1]) > have or _is_encoded(url, response):
            part.write_bytes(b"")
            return False
        _write(response, part, int(given[1]), most, decode=False)
        return given[2] == "*" or part.stat().st_size >= int(given[2])


def _is_encoded(url: str, response: requests.Response) -> bool:
    """Whether the server has compressed the file for the transfer, unasked."""
    coding = response.headers.get("Content-Encoding", "").lower()
    if coding not in response.raw.CONTENT_DECODERS:
        return False
    # Some servers say so of a file that is stored in gzip, which must stay as it is.
    return not (coding.endswith("gzip") and urlsplit(url).path.endswith((".gz", ".tgz")))


def _write(response: requests.Response, part: Path, start: int, most: int, decode: bool) -> None:
    left = None if decode else response.raw.length_remaining
    name = response.url.partition("?")[0].rpartition("/")[2]
    with part.open("ab", buffering=0) as file, progress(name, left, "B") as bar:
        file.truncate(start)
        size = start
        while chunk := response.raw.read1(1 << 20, decode_content=decode):
            size += len(chunk)
            if size > most:
                file.truncate(0)
                raise InputError(f"more than the {most:,} bytes expected")
            file.write(chunk)
            bar.update(len(chunk))
