"""Whatever the readers are given, they take it or refuse it by name."""

from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions, read_definitions
from besom.core.model.errors import Refused
from besom.core.model.filters.parser import Filter
from besom.core.workspace import demo

WORDS = "a b \"c d\" `e` and or not in between like is null true now() interval ( ) , = <> <= - + 1 2.5 1e99 'x' '' '3 days' ' ; -- /* \\ \0 é"
TOKENS = st.lists(
    st.sampled_from([*WORDS.split(" "), " ", "a = 1", "'3 days'", "a in (", "a > now() - interval"])
    | st.text(max_size=2),
    max_size=9,
)
SAMPLE = (Path(demo.__file__).parent / "samples" / "besom.yaml").read_text()
PIECES = [
    "",
    " ",
    "\n",
    "\t",
    "-",
    ":",
    "{",
    "]",
    "'",
    "&a ",
    "*a",
    "!!int ",
    "!!binary ",
    "~",
    "<<: ",
    "? ",
    "|",
    "%",
    "0",
    "-1",
    "1e999",
    ".nan",
    "[]",
    "{}",
    "none",
    "\0",
    "\ufeff",
    "9" * 5000,
]


@settings(max_examples=1500)
@given(TOKENS)
def test_a_filter_is_refused_or_reads_back_as_itself(tokens):
    try:
        parsed = Filter.parse(" ".join(tokens))
    except ValueError as error:
        assert type(error) is ValueError and str(error)
    else:
        assert Filter.parse(str(parsed.tree)) == parsed


def test_a_file_of_definitions_is_refused_or_dumps_as_itself(tmp_path):
    taken = []

    @settings(max_examples=250)
    @given(st.randoms(use_true_random=False), st.sampled_from(PIECES), st.booleans())
    def read(chance, piece, as_a_value):
        start = chance.choice(
            [n + 2 for n in range(len(SAMPLE)) if SAMPLE[n : n + 2] == ": "]
            if as_a_value
            else range(len(SAMPLE))
        )
        end = (
            min(found for mark in ",}\n" if (found := SAMPLE.find(mark, start)) >= 0)
            if as_a_value
            else start + chance.randrange(3)
        )
        (file := tmp_path / "d.yaml").write_text(SAMPLE[:start] + piece + SAMPLE[end:])
        with suppress(Refused):
            taken.append(read_definitions(file))
        while taken:
            assert validate(Definitions, (definitions := taken.pop()).to_dict()) == definitions

    read()
