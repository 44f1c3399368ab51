"""Reading a report's file without a browser."""

import html
import json
import re
import zlib

import numpy as np


def figures(page):
    length, text = re.search(r'id="figures">(\d+) (.*?)</script>', page).groups()
    digits = np.frombuffer(text.replace("~", "<").encode(), np.uint8).reshape(-1, 2) - ord("#")
    bits = (digits @ [91, 1])[:, None] >> np.arange(12, -1, -1) & 1
    return json.loads(zlib.decompress(np.packbits(bits).tobytes()[: int(length)]))


def own_part(page):
    """The file without its code."""
    return page[page.index("<body>") : page.index("<script")] + json.dumps(
        figures(page), ensure_ascii=False
    )


def text(page):
    markup = page[page.index("<body>") : page.index("<script")]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def cohorts(page, model=0):
    """Each listed cohort's values, counts and figures by metric, by its name."""
    data = figures(page)
    listed, own = data["cohorts"], data["models"][model]
    coded = {dimension["name"]: dimension for dimension in listed["dimensions"]}
    found = {}
    for at, level in enumerate(listed["level"]):
        names = data["levels"][level]["dimensions"]
        values = {name: coded[name]["values"][coded[name]["codes"][at]] for name in names}
        row = {key: own[key][at] for key in ("n", "tp", "fp", "fn", "tn") if key in own}
        for metric in own["metrics"]:
            keys = ("value", "reference", "rawReference", "excess")
            row[metric["name"]] = {key: metric[key][at] for key in keys if key in metric}
            row[metric["name"]]["state"] = data["states"][metric["state"][at]]
        found["/".join(values.values()) or "overall"] = row | {"values": values}
    return found
