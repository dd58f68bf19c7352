"""Includes point one way: cli -> reports -> model -> recording, and cli -> record -> stacks -> recording."""

import re

import pytest

from harness import ROOT

# What each folder may include, besides itself and common/.
MAY_INCLUDE = {
    "common": [],
    "preload": [],
    "analyzer/recording": [],
    "analyzer/stacks": ["analyzer/recording"],
    "analyzer/record": ["analyzer/stacks", "analyzer/recording", "preload"],
    "analyzer/model": ["analyzer/recording"],
    "reports": ["analyzer/model", "analyzer/recording"],
    "analyzer/cli": ["reports", "analyzer/model", "analyzer/record", "analyzer/stacks", "analyzer/recording"],
}


def folder_of(path):
    return next((folder for folder in MAY_INCLUDE if path.is_relative_to(ROOT / folder)), None)


def includes(source):
    """The project's own headers, found as the compiler finds them."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        paths = [base / name for base in (source.parent, ROOT, ROOT / "analyzer")]
        yield from [path.resolve() for path in paths if path.exists()][:1]


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_one_way(folder):
    allowed = {folder, "common", *MAY_INCLUDE[folder]}
    edges = [(source, header) for source in (ROOT / folder).rglob("*.[ch]") for header in includes(source)]
    assert edges
    assert [f"{source} -> {header}" for source, header in edges if folder_of(header) not in allowed] == []


def test_every_source_of_the_command_has_a_rule():
    assert [source for source in (ROOT / "analyzer").rglob("*.[ch]") if not folder_of(source)] == []
