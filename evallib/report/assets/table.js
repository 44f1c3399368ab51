// The table of cohorts: sorting, searching, paging and export.

const PAGE_ROWS = 15;

function tableColumns(metric, level) {
  const asRate = (value) => rate(value, metric.name);
  const note = (text) => text && element("small", {}, text);
  const count = (title, key) => ({ title, sort: (row) => row[key], show: (row) => [people(row[key])], number: true });
  const strata = isRate(metric.name) ? report.levels[level].strata.map(spoken).join(", ") : "";
  const provisional = ({ provisional: range }) =>
    range &&
    [say("table.provisional"), range[0] != null && say("table.range", { low: rate(range[0]), high: rate(range[1]) })]
      .filter(Boolean)
      .join(": ");
  const columns = [
    { title: say("table.cohort"), sort: (row) => row.at, show: (row) => [row.name, note(provisional(row))] },
    {
      title: say("table.verdict"),
      sort: (row) => urgency(row.state),
      show: (row) => [badge(row.state), note(row.state === "undefined" && row.reason)],
    },
    count(say("table.n"), "size"),
    count(say("table.positives"), "positives"),
    count(say("table.misses"), "misses"),
    {
      title: say(`metric.${metric.name}`),
      sort: (row) => row.value,
      show: (row) => [asRate(row.value), note(row.low != null && `${asRate(row.low)} – ${asRate(row.high)}`)],
      number: true,
    },
    {
      title: strata ? say("table.adjusted", { strata }) : say("table.reference"),
      sort: (row) => row.reference,
      show: (row) => [asRate(row.reference), note(row.against !== "rest" && row.against)],
      number: true,
    },
    count(say("table.excess"), "excess"),
    strata && {
      title: say("table.raw"),
      sort: (row) => row.rawReference,
      show: (row) => (row.rawState ? [`${asRate(row.rawReference)} `, badge(row.rawState)] : []),
    },
  ];
  return columns.filter(Boolean);
}

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(new RegExp(report.formulaStart), "'$&").replaceAll('"', '""')}"`;
}

function downloadCsv(rows, metric, level) {
  const fields = {
    n: "size",
    n_positive: "positives",
    fn: "misses",
    [metric.name]: "value",
    [`${metric.name}_lo`]: "low",
    [`${metric.name}_hi`]: "high",
    reference_value: "reference",
    excess: "excess",
    verdict: "state",
    raw_reference_value: "rawReference",
    raw_verdict: "rawState",
  };
  const lines = [
    [...report.levels[level].dimensions, ...Object.keys(fields)],
    ...rows.map((row) => [...valuesOf(row.at), ...Object.values(fields).map((key) => row[key])]),
  ];
  const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
  // The byte-order mark is what tells Excel that this is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  element("a", { href, download: `cohorts-${metric.name}-${report.date}.csv` }).click();
}

class CohortTable {
  /** `onOpen(at, level)` is called to drill into a cohort. */
  constructor(card, onOpen) {
    Object.assign(this, { card, onOpen, search: card.querySelector("input") });
    this.search.addEventListener("input", () => this.render(PAGE_ROWS));
    card.querySelector(".more").addEventListener("click", () => this.render(this.limit + 4 * PAGE_ROWS));
    card.querySelector(".export").addEventListener("click", () => downloadCsv(this.matching(), this.metric, this.level));
  }

  show(rows, metric, level) {
    Object.assign(this, { rows: [...rows].sort(mostUrgentFirst), metric, level });
    const filled = (column) => rows.some((row) => column.sort(row) != null);
    this.columns = tableColumns(metric, level).filter(filled);
    const headings = this.columns.map((column) => {
      const button = element("button", { type: "button" }, column.title);
      const heading = element("th", { scope: "col", className: column.number ? "number" : "" }, button);
      button.addEventListener("click", () => this.sortBy(column, heading));
      return heading;
    });
    const opening = levelsInside(level).length > 0 && element("td");
    this.card.querySelector("thead").replaceChildren(element("tr", {}, ...headings, opening));
    this.render(PAGE_ROWS);
  }

  sortBy(column, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.card.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.rows.sort((first, second) => {
      const [a, b] = [column.sort(first), column.sort(second)];
      return (a == null) - (b == null) || sign * (a - b);
    });
    this.render(this.limit);
  }

  matching() {
    const words = this.search.value.toLowerCase().split(/\s+/);
    return this.rows.filter((row) => words.every((word) => row.name.toLowerCase().includes(word)));
  }

  render(limit) {
    const matching = this.matching();
    const shown = matching.slice(0, limit);
    this.limit = limit;
    this.card.querySelector("tbody").replaceChildren(...shown.map((row) => this.line(row)));
    this.card.querySelector(".more").hidden = shown.length === matching.length;
    const counts = { shown: people(shown.length), all: people(matching.length) };
    this.card.querySelector("[role=status]").textContent = say("table.count", counts);
  }

  line(row) {
    const cells = this.columns.map((column, index) =>
      index
        ? element("td", { className: column.number ? "number" : "" }, ...column.show(row))
        : element("th", { scope: "row" }, ...column.show(row)),
    );
    const buttons = levelsInside(this.level).map((level) => {
      const dimension = report.levels[level].dimensions.map(spoken).at(-1);
      const ariaLabel = say("table.open", { name: row.name, dimension });
      return element("button", { type: "button", ariaLabel, onclick: () => this.onOpen(row.at, level) }, `${dimension} ›`);
    });
    const opening = buttons.length > 0 && element("td", {}, ...buttons);
    return element("tr", { className: `is-${row.state}` }, ...cells, opening);
  }
}
