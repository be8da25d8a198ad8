"""Small LangGraph graphs, and a count of the requests that a client sends."""

import operator
from contextlib import contextmanager
from typing import Annotated, TypedDict
from unittest.mock import patch

import httpx
from langgraph.graph import END, START, StateGraph


class Log(TypedDict):
    log: Annotated[list, operator.add]


def chain(saver, state=Log, **nodes):
    """Runs the nodes in order. A node given as a string appends that to the log."""
    builder, last = StateGraph(state), START
    for name, node in nodes.items():
        builder.add_node(name, says(node) if isinstance(node, str) else node)
        builder.add_edge(last, name)
        last = name
    return builder.compile(checkpointer=saver)


def says(text):
    return lambda _: {"log": [text]}


def loop(saver, state, node):
    """Runs `node` as many times as the state's `left` says."""
    builder = StateGraph(state)
    builder.add_node("step", lambda now: {"left": now["left"] - 1, **node(now)})
    builder.add_edge(START, "step")
    builder.add_conditional_edges("step", lambda now: "step" if now["left"] else END)
    return builder.compile(checkpointer=saver).with_config(recursion_limit=10_000)


def on(thread_id):
    return {"configurable": {"thread_id": thread_id}}


@contextmanager
def requests(before=lambda request: None):
    """Lists the paths of the requests sent, renewals aside, and calls `before` ahead of each."""
    paths, send = [], httpx.Client.send

    def counted(client, request, **options):
        if request.url.path != "/v1/renew":
            before(request)
            paths.append(request.url.path)
        return send(client, request, **options)

    with patch.object(httpx.Client, "send", counted):
        yield paths
