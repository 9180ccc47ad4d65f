"""The manual names all that is public, and nothing that does not exist."""

import re

import pytest
from command_options import all_options, options_of
from reference import PROJECT

import pose2robo_ros
from pose2robo_ros.cli.main import COMMANDS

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


def test_the_manuals_links_lead_somewhere():
    for page in [*PROJECT.glob("*.md"), *(PROJECT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.is_file(), f"{page.name}: {file}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{page.name}: {file}#{anchor}"
