"""Requests to an HTTP target: a token or a password, time-outs, bounded retries, and no redirect to another host."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime

import httpx

from ..model.cancellation import Cancellation
from ..model.definitions.address import Address
from ..model.definitions.target import Target
from ..model.errors import TargetError
from ..model.units import now
from ..model.wording import elapsed

ATTEMPTS = 5
FIRST_WAIT = 0.5
LONGEST_WAIT = 300
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_REDIRECTS = 3


class _Passing(TargetError):
    """A failure that may be over soon."""

    wait: float | None = None


class Endpoint:
    def __init__(self, target: Target, address: Address, cancellation: Cancellation) -> None:
        self.target, self.url, self.cancellation = target, address.endpoint, cancellation
        self.tell: Callable[[str], None] = lambda waiting_for: None
        headers = {"User-Agent": "besom"}
        if address.password and not address.user:
            if not (address.password.isascii() and address.password.isprintable()):
                raise TargetError(
                    "Its token holds a line break, or another character that a header cannot carry."
                )
            headers["Authorization"] = f"Bearer {address.password.strip()}"
        self._client = httpx.Client(
            headers=headers,
            auth=(address.user, address.password or "") if address.user else None,
            timeout=httpx.Timeout(
                target.request_timeout.seconds, connect=target.connect_timeout.seconds
            ),
        )

    def close(self) -> None:
        self._client.close()

    def send(self, body: bytes, headers: Mapping[str, str], attempts: int = ATTEMPTS) -> None:
        """Tried again while the failure may pass, so the request must do no harm if it arrives twice."""
        for attempt in range(1, attempts + 1):
            try:
                with self.post(lambda: [body], {**headers, "Content-Length": str(len(body))}):
                    return
            except _Passing as error:
                wait = FIRST_WAIT * 2 ** (attempt - 1) if error.wait is None else error.wait
                if wait > LONGEST_WAIT:
                    raise TargetError(
                        f"{error} It asks for a wait of {elapsed(wait)}, which is too long."
                    ) from error
                if attempt == attempts:
                    raise TargetError(
                        str(error) + f" It was tried {attempts} times." * (attempts > 1)
                    ) from error
                self.tell(f"{error} Trying again in {elapsed(wait)}")
                self.cancellation.sleep(wait)

    @contextmanager
    def post(
        self,
        body: Callable[[], Iterable[bytes]],
        headers: Mapping[str, str],
        url: str | None = None,
    ) -> Iterator[httpx.Response]:
        """One try. The answer is a success, and has not been read."""
        first = place = httpx.URL(url or self.url)
        for _ in range(_REDIRECTS + 1):
            self.cancellation.check()
            try:
                with self._client.stream(
                    "POST", place, content=body(), headers=headers
                ) as response:
                    if response.is_success:
                        yield response
                        return
                    place = self._redirected(response, first)
            except httpx.TimeoutException as error:
                limit = (
                    self.target.connect_timeout
                    if isinstance(error, httpx.ConnectTimeout)
                    else self.target.request_timeout
                )
                raise _Passing(f"It did not answer within {limit}.") from error
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise _Passing(
                    f"The request failed: {str(error).rstrip('.') or type(error).__name__}."
                ) from error
        raise TargetError("It redirects in a circle.")

    def _redirected(self, response: httpx.Response, first: httpx.URL) -> httpx.URL:
        """Any other answer is raised."""
        status = f"It answered {response.status_code} {response.reason_phrase}".rstrip()
        if response.has_redirect_location:
            place = response.url.join(response.headers["Location"])
            if (place.scheme, place.netloc) != (first.scheme, first.netloc):
                raise TargetError(
                    f"{status}, to {place.scheme}://{place.netloc.decode()}. No other host is followed."
                )
            if response.status_code not in (307, 308):
                raise TargetError(
                    f"{status}, to {place.path}, which would drop the request. Correct the target's URL."
                )
            return place
        error = (_Passing if response.status_code in _PASSING else TargetError)(
            f"{status}{self._words(response)}."
        )
        if isinstance(error, _Passing):
            error.wait = _retry_after(response.headers.get("Retry-After", ""))
        raise error

    def _words(self, response: httpx.Response) -> str:
        start, deadline = b"", time.monotonic() + 1
        with suppress(httpx.HTTPError):
            for part in response.iter_bytes():
                if len(start := start + part) > 300 or time.monotonic() > deadline:
                    break
        words = " ".join(start[:300].decode(errors="replace").split()).rstrip(".")
        return f": {words}" if words else ""


def _retry_after(header: str) -> float | None:
    with suppress(ValueError, TypeError):
        return max(
            0,
            int(header)
            if header.isdecimal()
            else (parsedate_to_datetime(header) - now()).total_seconds(),
        )
    return None
