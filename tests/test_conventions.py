"""Conventions that hold for the whole source, and that the linters cannot check."""

import ast
import inspect
import re
from annotationlib import Format
from collections import Counter
from pathlib import Path

import pytest
import typer

import cosmopolis
from cosmopolis.cli import app

PACKAGE_DIRECTORY = Path(cosmopolis.__file__).parent
PUBLIC_FUNCTION_NAMES = [name for name in cosmopolis.__all__ if name.islower()]


@pytest.fixture(scope="module")
def syntax_trees():
    return {
        path.relative_to(PACKAGE_DIRECTORY).as_posix(): ast.parse(path.read_bytes())
        for path in PACKAGE_DIRECTORY.rglob("*.py")
    }


def parse_sections(docstring):
    """Return the text of each section of a numpy-style docstring, by heading."""
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", docstring, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", PUBLIC_FUNCTION_NAMES)
def test_a_public_function_documents_its_parameters_result_and_errors(name):
    function = getattr(cosmopolis, name)
    sections = parse_sections(inspect.getdoc(function) or "")
    assert {"Parameters", "Returns", "Raises"} - sections.keys() == set()
    entry_headings = re.findall(r"^(\S.*?)(?: :.*)?$", sections["Parameters"], flags=re.M)
    documented_names = re.findall(r"\w+", " ".join(entry_headings))
    assert sorted(documented_names) == sorted(inspect.signature(function, annotation_format=Format.STRING).parameters)


def test_the_api_page_lists_every_public_name():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", page, flags=re.M))
    assert [name for name in cosmopolis.__all__ if f"`{name}`" not in first_cells] == []


def test_every_command_option_and_argument_has_help_text():
    commands = typer.main.get_command(app).commands
    assert [name for name, command in commands.items() if not command.help] == []
    parameters = [(name, parameter) for name, command in commands.items() for parameter in command.params]
    assert [f"{name} {parameter.opts[0]}" for name, parameter in parameters if not parameter.help] == []


def test_only_the_command_line_prints_or_names_a_flag(syntax_trees):
    violations = []
    for path, tree in syntax_trees.items():
        for node in () if path.startswith("cli/") else ast.walk(tree):
            match node:
                case ast.Name(id="print") | ast.Attribute(value=ast.Name(id="sys"), attr="stdout" | "stderr"):
                    violations.append(f"{path}:{node.lineno} prints")
                case ast.Constant(value=str(text)) if flag := re.search(r"(?<![\w-])--([a-z][\w-]*|$)", text):
                    violations.append(f"{path}:{node.lineno} names {flag[0]}")
    assert violations == []


def test_no_class_name_is_defined_twice(syntax_trees):
    nodes = (node for tree in syntax_trees.values() for node in ast.walk(tree))
    counts = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
