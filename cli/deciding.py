"""Asking a person at the terminal about the notice of a run that they have just watched."""

import signal
import sys
import termios
from contextlib import suppress

from ..core.display.evidence import release_label
from ..core.display.trust import production_warning
from ..core.model.results.notice import Notice
from .render import console, decide_hint, text
from .render_notices import show_notice


def ask_for_decision(notice: Notice) -> str | None:
    """Show the notice, and return "release", "discard", or None for any other answer.

    The whole word is needed, so that no single key deletes data.
    """
    out = console(stderr=True)
    out.print()
    show_notice(notice, before_question=True)
    if notice.production:
        out.print(text(production_warning(notice.production), "bold red"))
    # What was typed while the run went on is no answer to a question that nobody had seen.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        prompt = f"{release_label(notice)}? Type release or discard, or press Enter to cancel: "
        print(prompt, end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline().strip().lower()
        if answer in ("release", "discard"):
            return answer
    out.print(f"\nThe notice stays open. {decide_hint(notice)}")
    return None
