"""python_work.py NAME: does one kind of work, and prints the seconds that it took."""
import json
import re
import sys
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor


def document(number: int) -> str:
    return json.dumps({f"key{i}": [i * number, str(i) * 3] for i in range(300)})


def words() -> None:
    for number in range(1500):
        Counter(re.findall(r"\w+", document(number)))


def arrays() -> None:
    import numpy
    matrix = numpy.random.default_rng(1).random((300, 300))
    for _ in range(50):
        numpy.sort(numpy.fft.fft2(matrix).real, axis=0)
        for row in matrix.repeat(20, axis=0):
            numpy.add(row[:8], row[8:16])


def threads() -> None:
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda number: zlib.compress(document(number).encode() * 4, 9), range(800)))


began = time.perf_counter()
{"words": words, "arrays": arrays, "threads": threads}[sys.argv[1]]()
print("seconds", time.perf_counter() - began)
