// The table of cohorts: sorting, searching, paging and export.

const PAGE_ROWS = 15;
const VERDICT_OF = { watch: "inconclusive", reference: "undefined", unjudged: "" };

/** Each column has a key, by which the sorting is kept from one model or level to the next. */
function tableColumns(metric, level) {
  const asRate = (value) => rate(value, metric.name);
  const note = (text) => text && element("small", {}, text);
  const count = (title, key) => ({ title, key, show: (row) => [people(row[key])], number: true });
  const strata = isRate(metric.name) ? report.levels[level].strata.map(spoken).join(", ") : "";
  const provisional = ({ provisional: range }) =>
    range &&
    [say("table.provisional"), range[0] != null && say("table.range", { low: rate(range[0]), high: rate(range[1]) })]
      .filter(Boolean)
      .join(": ");
  const why = (row) => (row.cause ? say("table.cause", { cause: row.cause }) : row.state !== "reference" && row.reason);
  const columns = [
    { title: say("table.cohort"), key: "at", show: (row) => [row.name, note(provisional(row))] },
    { title: say("table.verdict"), key: "state", show: (row) => [badge(row.state), note(why(row))] },
    count(say(report.weighted ? "table.rows" : "table.n"), "size"),
    count(say("table.n"), "weight"),
    count(say("table.positives"), "positives"),
    count(say("table.misses"), "misses"),
    {
      title: say(`metric.${metric.name}`),
      key: "value",
      show: (row) => [asRate(row.value), note(row.low != null && `${asRate(row.low)} – ${asRate(row.high)}`)],
      number: true,
    },
    {
      title: strata ? say("table.adjusted", { strata }) : say("table.reference"),
      key: "reference",
      show: (row) => [asRate(row.reference), note(row.against)],
      number: true,
    },
    count(say("table.excess"), "excess"),
    { title: say("metric.impact_ratio"), key: "impact", show: (row) => [row.impact?.toFixed(2) ?? NOTHING], number: true },
    strata && {
      title: say("table.raw"),
      key: "rawReference",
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

/** The columns have the names of the result tables. Each line says how much of its level the file holds. */
function downloadCsv(rows, model, metric, level) {
  const { column } = report.catalogue[metric.name];
  const { dimensions: names, size } = report.levels[level];
  const partial = rows.length < size || report.owned;
  const about = { as_of_date: report.date, model: model.name, cohort_level: names.join("/"), partial: `${partial}` };
  const fields = {
    n: (row) => model.n[row.at],
    n_scored: (row) => model.n_scored[row.at],
    ...Object.fromEntries(["tp", "fp", "fn", "tn"].map((cell) => [cell, (row) => model[cell][row.at]])),
    [column]: (row) => row.value,
    [`${column}_lo`]: (row) => row.low,
    [`${column}_hi`]: (row) => row.high,
    reference_value: (row) => row.reference,
    excess: (row) => row.excess,
    verdict: (row) => VERDICT_OF[row.state] ?? row.state,
    reason: (row) => row.reason,
    explained_by: (row) => row.cause,
    impact_ratio: (row) => model.impact[row.at],
    raw_reference_value: (row) => row.rawReference,
    raw_verdict: (row) => row.rawState,
  };
  const own = names.map((name) => (name in about || name in fields ? `cohort_${name}` : name));
  const lines = [
    [...Object.keys(about), ...own, ...Object.keys(fields)],
    ...rows.map((row) => [...Object.values(about), ...valuesOf(row.at, "values"), ...Object.values(fields).map((read) => read(row))]),
  ];
  const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
  // The byte-order mark is what tells Excel that this is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  const words = [report.released ? "released" : "confidential", model.name, ...names, metric.name, report.date];
  element("a", { href, download: `${[...words, ...(partial ? ["partial"] : [])].join("-")}.csv` }).click();
}

class CohortTable {
  /** `onOpen(at, level)` is called to drill into a cohort. */
  constructor(card, model, onOpen) {
    Object.assign(this, { card, onOpen, search: card.querySelector("input") });
    this.search.addEventListener("input", () => {
      view.search = this.search.value;
      this.render(PAGE_ROWS);
    });
    card.querySelector(".more").addEventListener("click", () => this.render(this.limit + 4 * PAGE_ROWS));
    card.querySelector(".export").addEventListener("click", () => downloadCsv(this.matching(), model, this.metric, this.level));
  }

  show(rows, metric, level) {
    Object.assign(this, { rows: [...rows].sort(mostUrgentFirst), metric, level });
    this.search.value = view.search;
    this.columns = tableColumns(metric, level).filter(({ key }) => rows.some((row) => row[key] != null));
    this.headings = this.columns.map(({ title, key, number }) => {
      const onclick = () => {
        view.sort = { key, sign: view.sort?.key === key ? -view.sort.sign : 1 };
        this.render(this.limit);
      };
      return element("th", { scope: "col", className: number ? "number" : "" }, element("button", { type: "button", onclick }, title));
    });
    const opening = levelsInside(level).length > 0 && element("td");
    this.card.querySelector("thead").replaceChildren(element("tr", {}, ...this.headings, opening));
    this.render(PAGE_ROWS);
  }

  matching() {
    const words = view.search.toLowerCase().split(/\s+/);
    const found = this.rows.filter((row) => words.every((word) => row.name.toLowerCase().includes(word)));
    const { key, sign } = view.sort ?? {};
    const rank = (row) => (key === "state" ? urgency(row.state) : row[key]);
    return key ? found.sort((a, b) => (rank(a) == null) - (rank(b) == null) || sign * (rank(a) - rank(b))) : found;
  }

  render(limit) {
    const matching = this.matching();
    const shown = matching.slice(0, document.documentElement.matches(".printing") ? Infinity : limit);
    this.limit = limit;
    this.columns.forEach(({ key }, index) => {
      this.headings[index].ariaSort = view.sort?.key !== key ? null : view.sort.sign > 0 ? "ascending" : "descending";
    });
    this.card.querySelector("tbody").replaceChildren(...shown.map((row) => this.line(row)));
    labelCells(this.card.querySelector("table"));
    this.card.querySelector(".more").hidden = shown.length === matching.length;
    const counts = { shown: people(shown.length), all: people(matching.length) };
    this.card.querySelector("[role=status]").textContent = say("table.count", counts);
  }

  line(row) {
    const cells = this.columns.map((column, index) =>
      index
        ? element("td", { className: column.number ? "number" : "words" }, ...column.show(row))
        : element("th", { scope: "row" }, ...column.show(row)),
    );
    const buttons = levelsInside(this.level).map((level) => {
      const dimension = report.levels[level].dimensions.map(spoken).at(-1);
      const ariaLabel = say("table.open", { name: row.name, dimension });
      return element("button", { type: "button", ariaLabel, onclick: () => this.onOpen(row.at, level) }, `${dimension} ›`);
    });
    const opening = buttons.length > 0 && element("td", { className: "opening" }, ...buttons);
    return element("tr", { className: `is-${row.state}` }, ...cells, opening);
  }
}
