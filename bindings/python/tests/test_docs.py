"""Runs every `python` block of the docs with the `output` that follows it."""

import re
from pathlib import Path

import pytest
from conftest import MPIEXEC

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)


def programs_of(page):
    """A tutorial's blocks are one program. Any other block stands alone."""
    blocks = BLOCK.findall(page.read_text())
    if blocks and page.stem.startswith("tutorial"):
        return [tuple(map("".join, zip(*blocks)))]
    return blocks


BLOCKS = {
    f"{page.stem}-{number}": program
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    for number, program in enumerate(programs_of(page))
}


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_prints_what_the_docs_say(start, name):
    code, expected = BLOCKS[name]
    child = start(code, *(MPIEXEC if "mpi4py" in code else []))
    out, err = child.communicate(timeout=100)
    assert child.returncode == 0, err
    assert out == expected or not expected
