"""Two threads compute, and so take turns with the GIL. A third waits for a lock, and a fourth for a queue."""
import queue
import threading
import time

ledger = threading.Lock()
jobs = queue.Queue()


def compute():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(1000))


def post_entry():
    with ledger:
        pass


def await_job():
    jobs.get()


with ledger:
    threads = [threading.Thread(target=target) for target in (await_job, post_entry, compute, compute)]
    for thread in threads:
        thread.start()
    for thread in threads[2:]:
        thread.join()
jobs.put(None)
