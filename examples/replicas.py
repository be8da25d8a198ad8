"""Two replicas of a LangGraph agent share a thread. One freezes mid-run, and the other resumes."""

import os
import signal
import subprocess
import sys
import uuid
from typing import Any

from fencepost import Client, FencedError
from fencepost.langgraph import FencepostSaver
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph


def agent(saver: FencepostSaver, replica: str) -> Any:
    def step(name: str) -> Any:
        def node(state: MessagesState) -> MessagesState:
            if (replica, name) == ("A", "draft"):
                signal.raise_signal(signal.SIGSTOP)
            return {"messages": [AIMessage(f"{name} by {replica}")]}  # The model is called here.

        return node

    builder = StateGraph(MessagesState)
    builder.add_sequence([(name, step(name)) for name in ("plan", "draft", "review")])
    return builder.add_edge(START, "plan").compile(checkpointer=saver)


def run(thread: str, replica: str) -> None:
    with Client(holder=replica) as client:
        saver = FencepostSaver(client, prefix="examples/")
        graph = agent(saver, replica)
        try:
            with saver.hold(thread, ttl=8) as config:
                unfinished = graph.get_state(config).next
                if unfinished:
                    print(f"{replica} gets the thread and resumes at {unfinished[0]}")
                question = None if unfinished else {"messages": [HumanMessage("question")]}
                graph.invoke(question, config, durability="sync")
        except FencedError:
            print(f"{replica} wakes and is fenced")


def main() -> None:
    thread = f"thread-{uuid.uuid4()}"
    first = subprocess.Popen([sys.executable, __file__, thread, "A"])
    os.waitpid(first.pid, os.WUNTRACED)
    print("A is frozen in the middle of its run", flush=True)
    try:
        run(thread, "B")
        sys.stdout.flush()
    finally:
        first.send_signal(signal.SIGCONT)
        first.wait()

    with Client() as client:
        graph = agent(FencepostSaver(client, prefix="examples/"), "reader")
        config: RunnableConfig = {"configurable": {"thread_id": thread}}
        for checkpoint in reversed(list(graph.get_state_history(config))):
            messages = [message.content for message in checkpoint.values["messages"]]
            print(f"step {checkpoint.metadata['step']}: {messages}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run(sys.argv[1], sys.argv[2])
    else:
        main()
