// A page with a single chart, for a notebook. The figures are the report's own.

const { kind, cohorts } = report.chart;
const model = report.models[report.chart.model];
const metric = model.metrics.find(({ name }) => name === report.chart.metric);
const rows = () => cohorts.map((at) => cohortRow(model, metric, at));
report.terms = model.terms;

/** One cohort's figure has a guide, its line, and perhaps a mark. This lays several on one. */
function overlaid(figureOf) {
  const curves = cohorts.flatMap((cohort) => model.curves.filter(({ at }) => at === cohort));
  const [figures, names] = [curves.map(figureOf), shortened(curves.map(({ at }) => nameOf(at)), 30)];
  const traces = figures.flatMap(([[chance, line, mark]], index) => {
    const [color, dash, symbol] = LINES[index];
    const named = { ...line, name: plain(names[index]), showlegend: true, line: { color, dash, width: 2 } };
    return [!index && chance, named, mark && { ...mark, showlegend: !index, marker: { color, symbol, size: 9 } }];
  });
  return [traces.filter(Boolean), { ...figures[0][1], showlegend: true }];
}

const lower = ([traces, layout]) => [traces, { ...layout, height: 330 }];
const along = (figure) => (curve) => figure(stepsOf(curve), [curve.decided ?? stepsOf(curve)[curve.inUse]]);
const [title, help, figure] = {
  intervals: [`question.${metric?.name}`, "cohorts.intervals_help", (width) => intervalFigure(intervalRows(rows(), metric), metric, width)],
  funnel: ["cohorts.funnel", "cohorts.funnel_help", () => lower(funnelFigure(rows(), metric))],
  roc: ["errors.roc", "errors.roc_help", () => overlaid(along(rocFigure))],
  precision_recall: ["errors.pr", "errors.pr_help", () => overlaid(along(precisionFigure))],
  calibration: ["errors.calibration", "errors.calibration_help", () => overlaid(({ bands }) => reliabilityFigure(bands))],
  trend: ["change.trend", null, () => trendFigure(model, metric.name)],
}[kind];

const chart = document.querySelector(".chart");
const some = kind === "intervals" ? someOf(Math.min(cohorts.length, MOST_INTERVALS), cohorts.length) : "";
document.querySelector("h3").append((chart.ariaLabel = say(title)), " ", element("small", {}, model.name));
document.querySelector("figcaption span").textContent = `${help ? say(help) : ""} ${some}`;
draw(chart, figure);
paint(chart);
addEventListener("resize", () => redrawAll({ atOnce: true }));
document.documentElement.dataset.ready = "";
