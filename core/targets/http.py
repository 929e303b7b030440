"""Send requests to an HTTP target, with its credentials, its time-outs and a few retries.

A redirect is never followed to another host, which would then get the data and the credentials.
"""

import itertools
import logging
import os
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime

import httpx

from ..model.cancellation import Cancellation
from ..model.definitions.address import Address
from ..model.definitions.target import Target
from ..model.definitions.web_query import HIDDEN, spellings_of_values
from ..model.errors import Refused, TargetError
from ..model.units import now
from ..model.wording import elapsed
from .redaction import Redact, blanking

ATTEMPTS = 5
FIRST_WAIT_SECONDS = 0.5
_CONFLICT_PATIENCE = 2
"""A request that meets its own earlier try gets this many times the usual attempts."""
_MAX_WAIT_SECONDS = 300
_MAX_REDIRECTS = 3
_TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_REDIRECTS_THAT_KEEP_THE_BODY = (307, 308)
_EXCERPT_CHARACTERS = 300
_EXCERPT_READ_BYTES = 16_000
"""More is read than is shown, so that a secret is blanked whole before the excerpt is cut."""
_EXCERPT_SECONDS = 1

# httpx logs the whole URL of each request, and a Celery worker would write that into its log.
logging.getLogger("httpx").setLevel(logging.WARNING)


class _TransientError(TargetError):
    """A failure that may be over soon, so that the request is worth trying again."""

    retry_after: float | None = None
    """The server asked for a wait of this many seconds."""


class _Conflict(_TransientError):
    """A 409. To a retry, it is how a server says that it is still working on an earlier try."""


class Endpoint:
    """An HTTP client for one target's URL."""

    def __init__(self, target: Target, address: Address, cancellation: Cancellation) -> None:
        self.target = target
        self.url = address.endpoint
        self.cancellation = cancellation
        self.on_retry: Callable[[str], None] = lambda message: None
        """This is called before each wait for a retry, with a message for the user."""
        secrets = {address.password or ""}
        for url in target.urls_with_queries.values():
            secrets |= spellings_of_values(Address.parse(url).web_query)
        self.redact = blanking(secrets)
        """This takes the target's secrets out of a text that the server has sent."""
        headers = {"User-Agent": "besom"}
        basic_auth = None
        if address.user:
            basic_auth = (address.user, address.password or "")
        elif address.password:
            headers["Authorization"] = _bearer_authorization(address.password)
        timeout = httpx.Timeout(
            target.request_timeout.seconds, connect=target.connect_timeout.seconds
        )
        self._client = httpx.Client(
            headers=headers, auth=basic_auth, timeout=timeout, verify=_tls_context()
        )

    def close(self) -> None:
        self._client.close()

    def send(self, body: bytes, headers: Mapping[str, str], attempts: int = ATTEMPTS) -> None:
        """POST the body, and try again after a transient failure, with growing waits.

        The request must therefore do no harm if it arrives twice.
        """
        headers = {**headers, "Content-Length": str(len(body))}
        for attempt in itertools.count(1):
            try:
                with self.post(lambda: [body], headers):
                    return
            except _TransientError as error:
                limit = attempts
                if isinstance(error, _Conflict):
                    if attempt == 1:
                        raise TargetError(str(error)) from error
                    limit = attempts * _CONFLICT_PATIENCE
                wait = error.retry_after
                if wait is None:
                    wait = FIRST_WAIT_SECONDS * 2 ** (attempt - 1)
                if wait > _MAX_WAIT_SECONDS:
                    raise TargetError(
                        f"{error} It asks for a wait of {elapsed(wait)}, which is too long."
                    ) from error
                if attempt >= limit:
                    message = str(error)
                    if attempt > 1:
                        message += f" It was tried {attempt} times."
                    raise TargetError(message) from error
                self.on_retry(f"{error} Trying again in {elapsed(wait)}")
                self.cancellation.sleep(wait)

    @contextmanager
    def post(
        self,
        make_body: Callable[[], Iterable[bytes]],
        headers: Mapping[str, str],
        url: str | None = None,
    ) -> Iterator[httpx.Response]:
        """POST without retries, and yield the successful response with its body still unread.

        `make_body` is called again after each redirect. `url` defaults to the target's.
        """
        if self.target.lacks_query_values:
            raise Refused(
                f"Its URL has {HIDDEN} for a value that is not stored here. Write the value into"
                " the URL. Stored values are dropped when the host, port or user changes."
            )
        original_url = httpx.URL(url or self.url)
        current_url = original_url
        for _ in range(_MAX_REDIRECTS + 1):
            self.cancellation.check()
            with (
                self._network_errors(),
                self._client.stream(
                    "POST", current_url, content=make_body(), headers=headers
                ) as response,
            ):
                if response.is_success:
                    yield response
                    return
                if not response.has_redirect_location:
                    raise _status_error(response, self.redact)
                current_url = _checked_redirect_url(response, original_url, self.redact)
        raise TargetError("It redirects in a circle.")

    @contextmanager
    def _network_errors(self) -> Iterator[None]:
        """Turn the errors of httpx into transient errors."""
        try:
            yield
        except httpx.TimeoutException as error:
            if isinstance(error, httpx.ConnectTimeout):
                limit = self.target.connect_timeout
            else:
                limit = self.target.request_timeout
            raise _TransientError(f"It did not answer within {limit}.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = self.redact(str(error)).rstrip(".") or type(error).__name__
            raise _TransientError(f"The request failed: {reason}.") from None


def _tls_context() -> ssl.SSLContext:
    """Trust the system's authorities beside the public ones, unless the environment names some."""
    context = httpx.create_ssl_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        context.load_default_certs()
    return context


def _bearer_authorization(token: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise TargetError(
            "Its token holds a line break, or another character that a header cannot carry."
        )
    return f"Bearer {token.strip()}"


def _checked_redirect_url(
    response: httpx.Response, original_url: httpx.URL, redact: Redact
) -> httpx.URL:
    """Return where a redirect leads. Raise if it leaves the host, or would turn POST into GET."""
    status = _describe_status(response, redact)
    url = response.url.join(response.headers["Location"])
    if (url.scheme, url.netloc) != (original_url.scheme, original_url.netloc):
        raise TargetError(
            f"{status}, to {url.scheme}://{url.netloc.decode()}. No other host is followed."
        )
    if response.status_code not in _REDIRECTS_THAT_KEEP_THE_BODY:
        raise TargetError(
            f"{status}, to {redact(url.path)}, which would drop the request."
            " Correct the target's URL."
        )
    return url


def _status_error(response: httpx.Response, redact: Redact) -> TargetError:
    """Return the error for a response that is neither a success nor a redirect."""
    status = _describe_status(response, redact)
    excerpt = _read_excerpt(response, redact)
    message = f"{status}: {excerpt}." if excerpt else f"{status}."
    if response.status_code == httpx.codes.CONFLICT:
        error = _Conflict(message)
    elif response.status_code in _TRANSIENT_STATUSES:
        error = _TransientError(message)
    else:
        return TargetError(message)
    error.retry_after = _parse_retry_after(response.headers.get("Retry-After", ""))
    return error


def _describe_status(response: httpx.Response, redact: Redact) -> str:
    return f"It answered {response.status_code} {redact(response.reason_phrase)}".rstrip()


def _read_excerpt(response: httpx.Response, redact: Redact) -> str:
    """Return the start of the response's body as one line. A slow body is not read to its end."""
    body = b""
    deadline = time.monotonic() + _EXCERPT_SECONDS
    with suppress(httpx.HTTPError):
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _EXCERPT_READ_BYTES or time.monotonic() > deadline:
                break
    words = redact(body.decode(errors="replace"))[:_EXCERPT_CHARACTERS].split()
    return " ".join(words).rstrip(".")


def _parse_retry_after(header: str) -> float | None:
    """Return the seconds to wait. The header has seconds or a date; anything else gives None."""
    try:
        if header.isdecimal():
            return int(header)
        return max(0, (parsedate_to_datetime(header) - now()).total_seconds())
    except (ValueError, TypeError):
        return None
