import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGE = "".join(
    (ROOT / page).read_text("utf-8") for page in ["docs/reference/python.md", "README.md"]
)
BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
# frameworks/test_guide.py runs the one that needs LangGraph.
PROGRAMS = [block for block in BLOCKS if "langgraph" not in block]


@pytest.mark.parametrize("program", PROGRAMS, ids=range(len(PROGRAMS)))
def test_a_program_in_the_docs_prints_what_its_comments_say(client, program):
    command = [sys.executable, "-c", program]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=120)
    assert printed.stdout.splitlines() == re.findall(r"# prints: (.*)", program)
