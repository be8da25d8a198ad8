"""Drives the Python client for the scenario runner: python.py sync|asyncio. See ../README.md."""

import asyncio
import dataclasses
import inspect
import json
import logging
import os
import sys
import threading
import traceback
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import anyio
from fencepost import AsyncClient, Client, FencepostError, HeldError, RawJson, Write

ASYNC = {"sync": False, "asyncio": True}[sys.argv[1]]
GRANT = ("name", "token", "secret", "holder", "previous")
TASK = (*GRANT, "id", "raw_payload", "attempt", "max_attempts", "last_error", "also")
handles = {}
logging.disable()


async def invoke(method, *args, count=None, **kwargs):
    """Calls a method of either client, and collects up to `count` items if it iterates."""
    if not ASYNC:
        result = await asyncio.to_thread(method, *args, **kwargs)
        if isinstance(result, Iterator):
            return await asyncio.to_thread(list, islice(result, count))
        return result
    result = method(*args, **kwargs)
    if not isinstance(result, AsyncIterator):
        return await result if inspect.isawaitable(result) else result
    items = []
    async for item in result:
        items.append(item)
        if len(items) == count:
            break
    return items


async def acquire(client, op, handle, args):
    held = handles[handle] = await invoke(getattr(client, op), **args)
    if op == "lease_all":
        handles.update({f"{handle}:{name}": held[name] for name in args["names"]})
        return {"token": held.token}
    if op == "claim_tasks":
        handles.update({f"{handle}:{name}": task for name, task in held.items()})
        return {"token": held.token, "tasks": [shown(task, TASK) for task in held.values()]}
    return shown(held, TASK if op == "claim_task" else GRANT)


def shown(held, names):
    return {name: getattr(held, name) for name in names}


def new_task(task):
    if "raw_payload" in task:
        task["payload"] = RawJson(task.pop("raw_payload"))
    return task


def new_write(write):
    return Write(handles[write.pop("on")], write.pop("set", None), **write)


async def handle_task(client, queue, task):
    """Does what the payload says."""
    script = task.payload or {}
    if "gate" in script:
        await invoke((await invoke(client.lease, script["gate"])).release)
    if "until_lost" in script:
        await invoke(task.wait_lost)
    if "children" in script and not await invoke(
        client.get_task, queue, script["children"][0]["id"]
    ):
        until = [queue + child["id"] for child in script["children"]]
        enqueue = {"queue": queue, "tasks": iter(script["children"])}
        return await invoke(task.suspend, until=until, enqueue=enqueue)
    if script.get("fail_until", 0) >= task.attempt:
        raise RuntimeError(script["error"])
    if "follow_up" in script:
        enqueue = {"queue": queue, "tasks": script["follow_up"]}
        await invoke(task.write, {"result": script["result"]}, then="complete", enqueue=enqueue)
        return None
    return "x" * script["result_bytes"] if "result_bytes" in script else script.get("result")


async def run_worker(client, handle, queue, **args):
    stop = handles[handle] = asyncio.Event() if ASYNC else threading.Event()
    handler, loop = partial(handle_task, client, queue), asyncio.get_running_loop()

    def blocking(task):
        return asyncio.run_coroutine_threadsafe(handler(task), loop).result()

    return await invoke(client.work, queue, handler if ASYNC else blocking, stop=stop, **args)


async def in_children(*works):
    """Runs each coroutine function in a forked child, all at once, and gives how each ended."""

    def fork(work):
        if pid := os.fork():
            return pid
        try:
            asyncio.run(work())
            os._exit(0)
        except HeldError:
            os._exit(2)
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    def outcomes():
        children = [fork(work) for work in works]
        codes = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in children]
        return [{0: "wrote", 2: "held"}.get(code, "failed") for code in codes]

    return await asyncio.to_thread(outcomes)


async def work_on(client, name, ttl, work):
    lease = await invoke(client.lease, name, ttl=ttl, wait=0)
    assert lease.name == name and str(os.getpid()) in lease.holder
    await asyncio.sleep(work)
    await invoke(lease.write, {"by": name})


async def leave(scope):
    await invoke(scope.__aexit__ if ASYNC else scope.__exit__, None, None, None)


async def perform(op, target, handle, args):
    match op:
        case "connect":
            handles[handle] = (AsyncClient if ASYNC else Client)(**args)
        case "lease" | "lease_all" | "claim" | "claim_task" | "claim_tasks" | "attach":
            return await acquire(target, op, handle, args)
        case "enqueue":
            return await invoke(target.enqueue, tasks=map(new_task, args.pop("tasks")), **args)
        case "step":
            return await invoke(target.step, args["name"], lambda: args["result"])
        case "purge_and_count":
            purged = await invoke(target.purge_tasks, **args)
            return {"changed": purged, "kept": purged.kept}
        case "work":
            return await run_worker(target, handle, **args)
        case "stop":
            handles[args["worker"]].set()
        case "commit" | "write_all":
            args["holds"] = [handles[name] for name in args.get("holds", ())]
            if op == "commit":
                return await invoke(target.commit, map(new_write, args.pop("writes")), **args)
            return await invoke(target.write, args.pop("set", None), **args)
        case "write":
            return await invoke(target.write, args.pop("set", None), **args)
        case "write_raw":
            return await invoke(target.write, {args["key"]: RawJson(args["raw"])})
        case "copy":
            entry = await invoke(target.get, args["from"])
            return await invoke(target.write, {args["to"]: entry.value})
        case "exit":
            await leave(target)
        case "fork_exit":
            assert await in_children(partial(leave, target)) != ["failed"]
        case "fork_workers":
            names = args.pop("names")
            return await in_children(*(partial(work_on, target, name, **args) for name in names))
        case "hold":
            with anyio.CancelScope() as handles[handle]:
                async with target.lease(**args) as lease:
                    await lease.write({"holding": True})
                    await anyio.sleep_forever()
        case "cancel":
            handles[args["task"]].cancel()
        case "status":
            lost = target.lost and target.lost.code
            return {"live": target.live, "remaining_ms": target.remaining * 1000, "lost": lost}
        case "wait_lost":
            return (await invoke(target.wait_lost)).code
        case _:
            return await invoke(getattr(target, op), **args)


def plain(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else str(value)


async def answer(call):
    reply = {"id": call.pop("id")}
    op, target, handle = call.pop("op"), handles.get(call.pop("on", None)), call.pop("as", None)
    args = {
        name.removesuffix("_ms"): value / 1000 if name.endswith("_ms") else value
        for name, value in call.items()
    }
    try:
        reply["ok"] = await perform(op, target, handle, args)
    except FencepostError as error:
        kind = type(error).__name__.removesuffix("Error").lower()
        fields = {name: getattr(error, name) for name in ("code", "detail", "may_have_applied")}
        reply["error"] = {"kind": kind, **fields}
    except Exception:
        reply["error"] = {"kind": "crash", "code": traceback.format_exc()}
    print(json.dumps(reply, default=plain), flush=True)


async def main():
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(200))
    tasks = []
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        tasks.append(asyncio.create_task(answer(json.loads(line))))
    # Calls that still block are of no more interest.
    os._exit(0)


asyncio.run(main())
