"""The app through a real pseudo-terminal."""

import sys

from support.besom import COMMAND, cleaner, until
from support.terminal import Terminal


def app(besom, **more):
    terminal = Terminal([COMMAND], besom.environment | more)
    terminal.expect("q quit")
    return terminal


def test_closing_the_terminal_does_not_stop_the_run(besom, shop):
    shop.slow_deletes("line", 2)
    with app(besom.define(shop, cleaner("line"))) as terminal:
        terminal.send("r")
        terminal.expect("Delete 4 rows")
        terminal.send("\t\r")
        terminal.expect("▶ running")
        terminal.hang_up()
    with app(besom) as terminal:
        terminal.expect("▶ running")
        terminal.expect("✓ success", 120)
    assert shop.counts("line") == [0]


def test_at_rest_it_writes_nothing(besom, shop):
    besom.define(shop, cleaner("line")).run()
    with app(besom) as terminal:
        for keys, words in (
            ("", "✓ success"),
            ("l", "Task id"),
            ("h", "Page 1 of 1"),
            ("qe", "The checks pass"),
        ):
            terminal.send(keys)
            terminal.expect(words)
            until(lambda: not terminal.read(0.6))
            assert terminal.read(2.2) == b""


def test_a_real_drag_and_edits_that_outlive_a_bad_byte_and_a_hang_up(besom, shop):
    with app(besom.define(shop, cleaner("orders", "line"))) as terminal:
        terminal.send(b"e\x05\xe4x")  # Typed ahead, with Latin-1 among it.
        terminal.expect("✗ Row 1: Rows of")
        (x, y), (remove, _) = terminal.find("≡ 2"), terminal.find("✕")
        # The drop lands on a remove button, which the click that follows must not press.
        for report in (f"0;{x};{y}M", f"32;{remove};{y - 1}M", f"0;{remove};{y - 1}m"):
            terminal.send(f"\x1b[<{report}")
            terminal.read(0.2)
        terminal.expect("The checks pass for 2 entities")
        until(
            lambda: (
                "line"
                in str(
                    (besom.workspace.preferences.get("unsaved") or {})
                    .get("task", {})
                    .get("entities", [""])[0]
                )
            )
        )
        terminal.hang_up()
    with Terminal([COMMAND], besom.environment) as terminal:
        terminal.expect("Go on editing")
        terminal.send("\r")
        terminal.expect("The checks pass for 2 entities")
        assert (
            terminal.find("t\ufffdx") and terminal.find(" line ")[1] < terminal.find(" orders ")[1]
        )


def test_no_color_is_honoured(besom, shop):
    with app(besom.define(shop, cleaner("line")), NO_COLOR="1", COLORTERM="truecolor") as terminal:
        colours = {
            colour
            for line in terminal.screen.buffer.values()
            for cell in line.values()
            for colour in (cell.fg, cell.bg)
        }
        assert all(
            colour == "default" or colour[:2] == colour[2:4] == colour[4:] for colour in colours
        )


def test_a_crash_report_holds_no_local_variables_and_the_status_is_not_zero(besom):
    code = (
        "import os; from besom.tui.screens.home import HomeScreen; from besom.cli.main import main\n"
        "def crash(self): password = os.environ['SECRET']; raise ValueError('boom')\n"
        "HomeScreen.action_targets = crash; main()"
    )
    with Terminal(
        [sys.executable, "-c", code], besom.environment | {"SECRET": "hunter2"}, 120, 200
    ) as terminal:
        terminal.expect("Welcome")
        terminal.send("t")
        terminal.expect("app crashed")
        assert "boom" in terminal.text and "hunter2" not in terminal.text
        assert terminal.process.wait(10) == 1
