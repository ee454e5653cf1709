"""scenes.py SCENE [SECONDS]: Python programs whose true stacks are known. Each prints the CPU seconds of its parts."""
import asyncio
import ctypes
import json
import multiprocessing
import sys
import threading
import time
import zlib
from collections import Counter

TEXT = " ".join(str(i * i % 9973) for i in range(4000)).encode()
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 0.5
spent = Counter()


def spin(count):
    total = 0
    while count: total += count; count -= 1  # noqa: E701, E702  (the hot line)
    return total


def squeeze():
    return zlib.compress(TEXT, 9)  # the calling line


def compare(left, right):
    return spin(20) and left[0] - right[0]


def sort_natively():
    number = ctypes.POINTER(ctypes.c_int)
    numbers = (ctypes.c_int * 200)(*range(200))
    ctypes.CDLL(None).qsort(numbers, ctypes.c_size_t(200), ctypes.c_size_t(4),
                            ctypes.CFUNCTYPE(ctypes.c_int, number, number)(compare))


def produce():
    for _ in range(2000):
        yield spin(20)


def consume():
    return sum(produce())


class Größe:
    def __init__(self):
        spin(200)


def 計算():
    for _ in range(200):
        Größe()


def repeat(*parts):
    """Until each thread that calls it has worked for SECONDS."""
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for part in parts:
            start = time.thread_time()
            part()
            spent[part.__name__] += time.thread_time() - start


def mixed():
    repeat(squeeze, sort_natively, consume, 計算)


def in_parallel(kind):
    workers = [kind(target=repeat, args=(part,)) for part in (squeeze, consume)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def threads():
    in_parallel(threading.Thread)


def forks():
    in_parallel(multiprocessing.get_context("fork").Process)


def spawns():
    in_parallel(multiprocessing.get_context("spawn").Process)


async def work(count):
    start = time.thread_time()
    spin(count)
    spent[count] += time.thread_time() - start


async def serve(count):
    await work(count)
    await asyncio.sleep(0.001)


async def brief():
    await serve(10000)


async def lengthy():
    await serve(60000)


async def alternate():
    while sum(spent.values()) < SECONDS:
        for _ in range(6):
            await asyncio.create_task(brief())
        await asyncio.create_task(lengthy())


def tasks():
    asyncio.run(alternate())


def descend(depth):
    """Through C each time, so that the native stack grows too."""
    return sum(map(descend, [depth - 1])) if depth else repeat(consume) or 0


def deep():
    descend(200)


def define_and_call(name, callee):
    names = {"callee": callee}
    exec(compile(f"def {name}(): callee()", name + ".py", "exec"), names)
    names.pop(name)()


def reused():
    """Each function takes the memory of the last."""
    repeat(lambda: define_and_call("calls_a", squeeze),
           lambda: define_and_call("calls_b", consume))


def served():
    print("ready", flush=True)
    threading.Thread(target=repeat, args=(squeeze, consume), daemon=True).start()
    sys.stdin.read()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print(json.dumps(spent))
