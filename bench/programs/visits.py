"""visits.py LOG PASSES: sums a web server's log by visitor and page, and prints a checksum of the report."""
import json
import re
import sys
import zlib
from collections import Counter, defaultdict

LINE = re.compile(r'(\S+) \d+ "GET (\S+)" (\d+) (\d+)')


def report(path: str) -> str:
    visitors: dict[str, Counter[str]] = defaultdict(Counter)
    with open(path) as log:
        for line in log:
            match = LINE.match(line)
            if match and match[3] != "404":
                visitors[match[1]][match[2]] += int(match[4])
    return json.dumps(sorted((visitor, pages.most_common(3)) for visitor, pages in visitors.items()))


print(sum(zlib.crc32(report(sys.argv[1]).encode()) for _ in range(int(sys.argv[2]))))
