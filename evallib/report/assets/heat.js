// A level of two dimensions as a shaded grid. It is a table, so it wraps, prints and can be read out.

const [MOST_HEAT_ROWS, MOST_HEAT_COLUMNS] = [30, 30];
const SIGNS = { worse: "▼", better: "▲", differs: "◆", watch: "▽", inconclusive: "?", undefined: "×" };

/** The rows and columns, the most urgent where there are too many. */
function heatGrid(rows) {
  const urgent = [...rows].sort(mostUrgentFirst);
  const [lines, columns] = [MOST_HEAT_ROWS, MOST_HEAT_COLUMNS].map((most, side) => {
    const distinct = (some) => [...new Set(some.map((row) => valuesOf(row.at)[side]))];
    const kept = distinct(urgent).slice(0, most);
    return distinct(rows).filter((value) => kept.includes(value));
  });
  const second = dimensions.get(report.levels[report.cohorts.level[rows[0].at]].dimensions[1]);
  const byNumber = new Intl.Collator(undefined, { numeric: true }).compare;
  columns.sort(second.bands.length ? (a, b) => second.bands.indexOf(a) - second.bands.indexOf(b) : byNumber);
  const cells = lines.map(() => columns.map(() => null));
  for (const row of rows) {
    const [line, column] = valuesOf(row.at).map((value, side) => [lines, columns][side].indexOf(value));
    if (line >= 0 && column >= 0) cells[line][column] = row;
  }
  return { lines, columns, cells, count: cells.flat().filter(Boolean).length };
}

/** As many tables as it takes for every column to fit the width. */
function heatTables({ lines, columns, cells }, metric, width) {
  const values = measured(cells.flat().filter(Boolean)).map((row) => row.value);
  const [least, most] = [Math.min(...values), Math.max(...values)];

  function cell(row) {
    if (!row) return element("td");
    const rise = (row.value - least) / (most - least || 1);
    const dark = row.value == null ? 0 : metric.better > 0 && most > least ? 1 - rise : rise;
    const [value, low, high] = [row.value, row.low, row.high].map((x) => rate(x, metric.name));
    const brief = isDecimal(metric.name) ? row.value?.toFixed(2) : most < 0.1 ? value.replace("%", "") : Math.round(100 * row.value);
    const title = `${row.name}: ${value} (${low} – ${high}), ${say(`state.${row.state}`)}`;
    const made = element("td", { title, className: dark > 0.6 ? "dark" : "light" }, `${row.value == null ? "" : brief} ${SIGNS[row.state] ?? ""}`);
    made.style.setProperty("--dark", `${Math.round(100 * dark)}%`);
    return made;
  }

  const first = Math.min(180, Math.round(width / 3));
  const blocks = Math.ceil(columns.length / Math.max(Math.floor((width - first) / 42), 1));
  const each = Math.ceil(columns.length / blocks);
  const heading = (scope, text) => element("th", { scope }, text);
  return Array.from({ length: blocks }, (_, block) => {
    const own = (list) => list.slice(block * each, (block + 1) * each);
    const body = lines.flatMap((name, line) =>
      own(cells[line]).some(Boolean) ? [element("tr", {}, heading("row", name), ...own(cells[line]).map(cell))] : [],
    );
    const corner = element("td");
    const head = element("thead", {}, element("tr", {}, corner, ...own(columns).map((name) => heading("col", name))));
    const table = element("table", {}, head, element("tbody", {}, ...body));
    corner.style.width = `${first}px`;
    table.style.maxWidth = `${first + ((width - first) / each > 160 ? 160 : (width - first) / each) * own(columns).length}px`;
    return table;
  });
}
