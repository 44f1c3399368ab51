"""Reading a report's file as someone with a text editor would."""

import html
import json
import re


def figures(page):
    return json.loads(re.search(r'id="figures">(.*?)</script>', page, re.DOTALL)[1])


def own_part(page):
    """The file without its code."""
    return page[page.index("<body>") : page.index("</script>")]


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
