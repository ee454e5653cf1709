"""The tables in the page that tare view writes, as rows."""
import base64
import gzip
import json
import re
from itertools import accumulate


def pieces_of(here, profile):
    page = here.tare("view", profile, "-o", "-").stdout
    found = {}
    piece = r'type="application/(json|gzip)" data-piece="([^"]*)"[^>]*>(.*?)</script>'
    for form, name, text in re.findall(piece, page):
        table = json.loads(gzip.decompress(base64.b64decode(text)) if form == "gzip" else text)
        columns = {column["name"]: column.get("values") or list(accumulate(column.get("differences", [])))
                   or [column["constant"]] * table["length"] for column in table["columns"]}
        found[name] = [dict(zip(columns, row)) for row in zip(*columns.values())]
    return found
