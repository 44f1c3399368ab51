// The figures in the file, and how they are put into words.

const report = JSON.parse(document.getElementById("figures").textContent);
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

function rate(value, metric) {
  if (!Number.isFinite(value)) return NOTHING;
  return isDecimal(metric) ? value.toFixed(3) : `${(100 * value).toFixed(1)}%`;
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

function valuesOf(at) {
  const names = report.levels[report.cohorts.level[at]].dimensions;
  return names.map((name) => decode(dimensions.get(name), at));
}

const nameOf = (at) => valuesOf(at).join(" › ") || say("page.overall");

/** The levels that divide a level's cohorts by one more dimension. */
function levelsInside(level) {
  const own = JSON.stringify(report.levels[level].dimensions);
  const divides = ({ dimensions }) => JSON.stringify(dimensions.slice(0, -1)) === own;
  return report.levels.flatMap((other, index) => (index && divides(other) ? [index] : []));
}

/** All that the page knows of one cohort, for one model and metric. */
function cohortRow(model, metric, at) {
  const reason = decode(metric.reason, at);
  return {
    at,
    name: nameOf(at),
    size: model.n[at] || model.n_scored[at],
    positives: model.n_positive[at],
    misses: model.fn[at],
    base: report.catalogue[metric.name].base.reduce((sum, cell) => sum + model[cell][at], 0),
    value: metric.value[at],
    low: metric.low[at],
    high: metric.high[at],
    state: report.states[metric.state[at]],
    reason: report.phrases[`reason.${reason}`] ?? reason,
    against: decode(metric.against, at),
    reference: metric.reference?.[at],
    excess: metric.excess[at],
    rawReference: metric.rawReference?.[at],
    rawState: report.states[metric.rawState?.[at]],
    provisional: model.provisional[at] ? [model.recall_min[at], model.recall_max[at]] : null,
  };
}

const URGENCY = ["worse", "differs", "inconclusive", "unjudged", "ok", "better", "reference", "undefined", "hidden"];
const urgency = (state) => URGENCY.indexOf(state);

function mostUrgentFirst(a, b) {
  return urgency(a.state) - urgency(b.state) || (b.excess ?? 0) - (a.excess ?? 0);
}
