"""The manual names all that is public, and nothing that does not exist."""

import inspect
import re
import runpy

import pytest
from command_options import all_options, options_of
from reference import PROJECT

import pose2robo_ros
from pose2robo_ros.cli.main import COMMANDS
from pose2robo_ros.model.errors import MissingDependencyError

PAGES = {page.name: page.read_text() for page in (PROJECT / "docs").glob("*.md")}
OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_each_option_as_it_is_typed(command):
    assert f"`{command}`" in PAGES["commands.md"]
    named = set(OPTION.findall(" ".join(PAGES.values())))
    spellings = [option.option_strings for option in options_of(command) if option.option_strings]
    assert [names for names in spellings if not named.intersection(names)] == []


def test_each_command_line_in_the_manual_has_only_real_options():
    known = {
        command: {name for option in options for name in option.option_strings}
        for command, options in all_options().items()
    }
    manual = "\n".join([*PAGES.values(), (PROJECT / "README.md").read_text()]).replace("\\\n", "")
    lines = re.findall(r"^ *pose2robo ([a-z-]+) (.*?)(?:#|--ros-args|[|&]|$)", manual, re.M)
    assert len(lines) > 20
    for command, words in lines:
        assert set(OPTION.findall(words)) <= known[command], f"pose2robo {command} {words}"


def test_the_python_page_names_all_that_is_public():
    assert [name for name in pose2robo_ros.__all__ if f"`{name}`" not in PAGES["python.md"]] == []


@pytest.fixture(scope="module")
def generator():
    """The names in the script that writes the reference."""
    names = runpy.run_path(str(PROJECT / "scripts" / "make_python_reference.py"))
    try:
        names["public_classes"]()
    except MissingDependencyError as missing:
        pytest.skip(str(missing))
    return names


def public_callables(generator):
    members = map(generator["public_members"], generator["public_classes"]())
    return generator["public_functions"]() + [each for found in members for _, each in found]


def test_the_reference_is_up_to_date(generator):
    is_current = PAGES["reference.md"] == generator["reference"]()
    assert is_current, "run scripts/make_python_reference.py"


def test_each_public_docstring_describes_each_argument_and_no_other(generator):
    for function in public_callables(generator):
        section = inspect.getdoc(function).partition("Args:\n")[2].partition("\n\n")[0]
        entries = re.findall(r"^    (\S[^:]*):", section, re.M)
        described = set(re.findall(r"\w+", " ".join(entries)))
        assert described == set(inspect.signature(function).parameters) - {"self"}, function


def test_the_reference_has_each_class_that_a_public_function_returns(generator):
    returned = {
        name
        for function in public_callables(generator)
        for name in re.findall(r"\b[A-Z]\w+", str(inspect.signature(function).return_annotation))
    }
    documented = {owner.__name__ for owner in generator["public_classes"]()}
    assert returned - documented == {"Any", "Array", "None"}


def test_the_manuals_links_lead_somewhere():
    for page in [*PROJECT.glob("*.md"), *(PROJECT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.is_file(), f"{page.name}: {file}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{page.name}: {file}#{anchor}"
