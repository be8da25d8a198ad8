"""The example of two replicas, and the programs in the docs that need a framework."""

import re
import subprocess
import sys
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph

ROOT = Path(__file__).parents[4]


def programs(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def printed(*args):
    command = [sys.executable, *args]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=600)
    return done.stdout.splitlines()


def test_a_frozen_replica_is_fenced_and_the_history_is_whole(client):
    assert printed(ROOT / "examples/replicas.py") == [
        "A is frozen in the middle of its run",
        "B gets the thread and resumes at draft",
        "A wakes and is fenced",
        "step -1: []",
        "step 0: ['question']",
        "step 1: ['question', 'plan by A']",
        "step 2: ['question', 'plan by A', 'draft by B']",
        "step 3: ['question', 'plan by A', 'draft by B', 'review by B']",
    ]


def test_the_guide_prints_what_its_comments_say(client):
    program = "\n".join(programs("docs/guides/agent-memory.md"))
    assert printed("-c", program) == re.findall(r"# prints: (.*)", program)


def test_the_readme_stores_a_thread(client):
    [program] = [each for each in programs("README.md") if "langgraph" in each]
    builder = StateGraph(MessagesState).add_node("a", lambda _: {}).add_edge(START, "a")
    names = {"builder": builder}
    exec(program, names)
    assert names["graph"].get_state(names["config"]).values["messages"][0].content == "Hello"
