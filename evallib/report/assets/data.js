// The figures in the file, and how they are put into words.

const NOTHING = "–";

function say(key, values = {}) {
  const known = { ...report.terms, ...values };
  return report.phrases[key].replace(/\{(\w+)\}/g, (_, name) => known[name]);
}

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fewPeople = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

function people(count) {
  if (count == null) return NOTHING;
  return (Math.abs(count) >= 100 ? wholeNumbers : fewPeople).format(count).replace("-", "−");
}

const isDecimal = (metric) => report.catalogue[metric]?.format === "decimal";

/** Rates are compared by Fisher's test. Only they are adjusted for strata, and fit a funnel plot. */
const isRate = (metric) => report.catalogue[metric].test === "fisher";

/** As `rate` in tables/formats.py: a rare event keeps two digits. */
function rate(value, metric) {
  if (!Number.isFinite(value)) return NOTHING;
  const rarer = Math.abs(Math.min(value, 1 - value));
  const places = rarer > 1e-12 ? Math.min(Math.max(-Math.floor(Math.log10(rarer)) - 1, 1), 8) : 1;
  return isDecimal(metric) ? value.toFixed(3) : `${(100 * value).toFixed(places)}%`;
}

/** Children that are strings become text nodes, so no name is ever read as markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false));
  return made;
}

function badge(state, count) {
  const text = `${count ? `${people(count)} ` : ""}${say(`state.${state}`)}`;
  return element("span", { className: `badge ${state}` }, text);
}

const spoken = (name) => name.replaceAll("_", " ");
const decode = (coded, at) => coded?.values[coded.codes[at]];
const dimensions = new Map(report.cohorts.dimensions.map((coded) => [coded.name, coded]));
const membersOfLevel = report.levels.map(() => []);
report.cohorts.level.forEach((level, at) => membersOfLevel[level].push(at));

/** A cohort's values as the page says them, or with "values" as the tables hold them. */
function valuesOf(at, form = "said") {
  const names = report.levels[report.cohorts.level[at]].dimensions;
  return names.map((name) => dimensions.get(name)).map((coded) => coded[form][coded.codes[at]]);
}

const nameOf = (at) => valuesOf(at).join(" › ") || say("page.overall");

function fillWithCohorts(select, cohorts) {
  for (const [level, { dimensions: names }] of report.levels.entries()) {
    const options = cohorts.filter((at) => report.cohorts.level[at] === level).map((at) => new Option(nameOf(at), at));
    if (!level) select.append(...options);
    else if (options.length) select.append(element("optgroup", { label: names.map(spoken).join(" › ") }, ...options));
  }
}

/** The levels that divide a level's cohorts by one more dimension. */
function levelsInside(level) {
  const own = JSON.stringify(report.levels[level].dimensions);
  const divides = ({ dimensions }) => JSON.stringify(dimensions.slice(0, -1)) === own;
  return report.levels.flatMap((other, index) => (index && divides(other) ? [index] : []));
}

/** All that the page knows of one cohort, for one model and metric. */
function cohortRow(model, metric, at) {
  const [reason, against] = [decode(metric.reason, at), decode(metric.against, at)];
  const last = dimensions.get(report.levels[report.cohorts.level[at]].dimensions.at(-1));
  const sum = (...cells) => (model[cells[0]][at] == null ? null : cells.reduce((all, cell) => all + model[cell][at], 0));
  return {
    at,
    name: nameOf(at),
    size: model.n[at] || model.n_scored[at],
    // Under weights only `size` counts rows. All else is in the weights' own units.
    weight: report.weighted ? sum("tp", "fp", "fn", "tn") : null,
    positives: report.weighted ? sum("tp", "fn") : model.n_positive[at],
    misses: model.fn[at],
    base: report.catalogue[metric.name].base.length ? sum(...report.catalogue[metric.name].base) : null,
    value: metric.value[at],
    low: metric.low[at],
    high: metric.high[at],
    state: report.states[metric.state[at]],
    reason: report.phrases[`reason.${reason}`] ?? reason,
    against: last?.said[last.values.indexOf(against)] ?? against,
    cause: decode(metric.cause, at),
    impact: metric.name === "selection_rate" ? model.impact[at] : null,
    reference: metric.reference?.[at],
    excess: metric.excess[at],
    rawReference: metric.rawReference?.[at],
    rawState: report.states[metric.rawState?.[at]],
    provisional: model.provisional[at] ? [model.recall_min[at], model.recall_max[at]] : null,
  };
}

const URGENCY = ["worse", "differs", "watch", "inconclusive", "unjudged", "ok", "better", "reference", "undefined"];
const urgency = (state) => URGENCY.indexOf(state);

function mostUrgentFirst(a, b) {
  return urgency(a.state) - urgency(b.state) || (b.excess ?? 0) - (a.excess ?? 0);
}

/** On a phone a table's rows are stacked, and each cell then shows its column's heading. */
function labelCells(table) {
  const headings = [...table.querySelectorAll("thead tr > *")].map((heading) => heading.textContent);
  for (const line of table.querySelectorAll("tbody tr")) {
    [...line.children].forEach((cell, index) => (cell.dataset.heading = headings[index] ?? ""));
  }
}

/** What the reader has chosen. It holds for every model. */
const view = { trail: [{ level: report.firstLevel }], metric: null, sort: null, search: "", curve: null };
