"""The manual names every command, option and key, and its examples work."""

import json
import re
import shlex
import textwrap
from pathlib import Path

import jsonschema
import pytest
import typer
from ruamel.yaml import YAML

from besom.cli.main import app
from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions, json_schema, read_definitions
from besom.core.model.filters.parser import Filter
from besom.core.workspace.demo import build_demo

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())
BESOM = typer.main.get_command(app)


def blocks(language):
    found = (
        (path, block)
        for path, text in PAGES.items()
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
    )
    return [pytest.param(block, id=path.name) for path, block in found]


def commands(group=BESOM, name="besom"):
    yield name, group
    for own, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{name} {own}")


def test_every_command_and_option_is_documented():
    reference = PAGES[ROOT / "docs" / "commands.md"]
    assert [
        name
        for name, command in commands()
        if not hasattr(command, "commands") and f"`{name}" not in reference
    ] == []
    options = {
        option
        for _, command in commands()
        for parameter in command.params
        for option in parameter.opts[:1]
    }
    options = {option for option in options if option.startswith("--")} - {
        "--output",
        "--show-completion",
    }
    assert {option for option in options if not re.search(rf"{option}(?![\w-])", MANUAL)} == set()


def test_every_key_is_documented():
    schema = json_schema()
    keys = {
        key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())
    }
    assert (
        len(keys) > 70
        and {key for key in keys if not re.search(rf"[`.]{key}[`.]|\b{key}:", MANUAL)} == set()
    )


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", text)):
            goal = (path.parent / file).resolve() if file else path
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(goal, ""))
            assert goal.exists() and anchor in [
                "",
                *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
            ], (path, file, anchor)


def test_every_source_path_exists():
    """A path counts if it starts with a top-level folder. Capitals make it a placeholder."""
    pattern = r"(?<![\w./-])(?:bench|cli|core|docs|tests|themes|tui|\.ci)/[\w./-]*"
    named = {path.rstrip(".") for path in re.findall(pattern, MANUAL)}
    named.discard("bench/.peers")  # A benchmark creates it.
    assert len(named) > 50
    assert {path for path in named if path.islower() and not (ROOT / path).exists()} == set()


@pytest.mark.parametrize("block", blocks("yaml"))
def test_an_example_of_definitions_is_valid(block):
    """One that shows a task, or some keys of a task or a process, is put into a whole file."""
    data = YAML(typ="safe").load(textwrap.dedent(block))
    if "guard" in data:
        data = [
            {"name": "t", "kind": "purge", "target": "db", "entity": "e", "where": "a = 1", **data}
        ]
    if isinstance(data, list):
        others = {
            name
            for task in data
            for name in re.findall(r"'(?:task': |after': \[)'([^']+)", str(task))
        } - {task["name"] for task in data}
        earlier = [
            {"name": name, "kind": "load", "target": "db", "entity": "e", "inputs": ["clear"]}
            for name in others
        ]
        data = {"steps": [{"name": "s", "tasks": earlier + data}]}
    if data.keys() & {"steps", "notify"}:
        data = {"processes": [{"name": "p", **data}]}
    assert validate(Definitions, data).to_dict()
    jsonschema.validate(data, json_schema())


@pytest.mark.parametrize("block", blocks("sh"))
def test_an_example_of_commands_parses(block):
    for line in re.findall(r"(?:^|ssh db1 )besom ([^#>\n]*)", block, re.MULTILINE):
        command, words = BESOM, shlex.split(line)
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("besom", words)


def test_the_example_of_a_filter_parses():
    assert Filter.parse(re.findall(r"(?s)```\n(.*?)```", PAGES[ROOT / "docs" / "filters.md"])[0])


@pytest.mark.engines("postgresql")
def test_the_readme_runs_as_it_is_written(besom, db, tmp_path, monkeypatch):
    db.run(
        f"CREATE TABLE process AS SELECT n AS id, now() - n * interval '4 days' AS created_at, 'FAILED' AS status FROM {db.numbers(100)}"
    )
    readme = PAGES[ROOT / "README.md"]
    (tmp_path / "besom.yaml").write_text(
        re.findall(r"(?s)```yaml\n(.*?)```", readme)[0].replace(
            "postgresql://besom@db.internal/app", db.url
        )
    )
    monkeypatch.setenv("APP_PASSWORD", "unused")
    left = []
    for name, *rest in map(str.split, re.findall(r"(?m)^besom (\w[^#\n]*)", readme)):
        done = besom.cli(
            name,
            *rest,
            *{"run": ["--yes"], "undo": ["--yes"], "serve": ["--once"]}.get(name, []),
            cwd=tmp_path,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        left += db.counts("process")
    assert left == [100, 100, 91, 100, 100]


def test_a_dump_fits_the_schema_and_gives_itself(besom, tmp_path):
    schema, dump = besom.json("schema"), build_demo(tmp_path / "demo").definitions.dump()
    jsonschema.validate(YAML(typ="safe").load(dump), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(YAML(typ="safe").load(dump.replace("older_than", "older")), schema)
    (file := tmp_path / "dump.yaml").write_text(dump)
    besom.workspace.definitions.apply(read_definitions(file))
    assert (
        besom.cli("dump").stdout == dump
        and json.loads(besom.cli("apply", file, "--prune", "--json").stdout)["changes"] == []
    )
