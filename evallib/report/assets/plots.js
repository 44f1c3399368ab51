// The interval plot and the funnel plot of a level's cohorts. Each takes rows from `cohortRow`.

const MOST_INTERVALS = 30;
const FEWEST_FOR_FUNNEL = 12;

const measured = (rows) => rows.filter((row) => row.value != null);

function hoverText(row, metric) {
  const [value, low, high] = [row.value, row.low, row.high].map((x) => rate(x, metric.name));
  const figures = row.value == null ? "" : `${value} (${low} – ${high})<br>`;
  return `<b>${plain(row.name)}</b><br>${figures}${say(`state.${row.state}`)}`;
}

/** A trace for each state, so that the legend explains the marks. */
function tracesByState(rows, metric, size, place) {
  return URGENCY.map((state) => [state, rows.filter((row) => row.state === state)])
    .filter(([, own]) => own.length)
    .map(([state, own]) => ({
      name: say(`state.${state}`),
      mode: "markers",
      marker: markerOf(state, size),
      text: own.map((row) => hoverText(row, metric)),
      hovertemplate: "%{text}<extra></extra>",
      ...place(own, state),
    }));
}

/** Every row if there is room, else the most urgent; then with the worst rate on top. */
function intervalRows(rows, metric) {
  const chosen = [...rows].sort(mostUrgentFirst).slice(0, MOST_INTERVALS);
  const rank = (row) => (row.value == null ? 2 : row.value * (metric.better || -1));
  return chosen.sort((a, b) => rank(a) - rank(b));
}

function intervalFigure(rows, metric, width) {
  const line = (row) => rows.indexOf(row);
  const marks = tracesByState(measured(rows), metric, 8, (own, state) => ({
    x: own.map((row) => row.value),
    y: own.map(line),
    error_x: {
      array: own.map((row) => row.high - row.value),
      arrayminus: own.map((row) => row.value - row.low),
      color: colour(state),
      thickness: 1.3,
      width: 0,
    },
  }));
  const references = {
    x: rows.map((row) => row.reference),
    y: rows.map(line),
    name: say("chart.reference"),
    mode: "markers",
    marker: { symbol: "line-ns-open", size: 12, color: colour("ink"), line: { width: 1.5 } },
    hovertemplate: "%{x}",
  };
  const annotations = rows
    .filter((row) => row.value == null)
    .map((row) => ({
      xref: "paper", x: 0, y: line(row), showarrow: false, font: { color: colour("quiet") },
      text: `× ${say("state.undefined")}`,
    }));
  const yaxis = axis("", {
    range: [rows.length - 0.4, -0.6],
    tickvals: rows.map(line),
    ticktext: shortened(rows.map((row) => row.name), Math.floor(width / 17)).map((name) => `${plain(name)} `),
  });
  const xaxis = rateAxis(say(`metric.${metric.name}`), metric.name);
  const height = 100 + rows.length * (rows.length > 8 ? 19 : 30);
  return [[references, ...marks], { xaxis, yaxis, annotations, height, showlegend: true }];
}

const suitsFunnel = (rows, metric) =>
  measured(rows).length >= FEWEST_FOR_FUNNEL && isRate(metric.name) && !report.weighted && !report.released;

function funnelFigure(rows, metric) {
  const [points, overall] = [measured(rows), metric.value[0]];
  const bases = points.map((row) => row.base);
  const [least, most] = [Math.min(...bases) / 1.2, Math.max(...bases) * 1.2];
  const sizes = Array.from({ length: 61 }, (_, step) => least * (most / least) ** (step / 60));
  const [lowest, highest] = report.catalogue[metric.name].range;
  const limit = (z) =>
    sizes.map((n) => Math.min(highest, Math.max(lowest, overall + z * Math.sqrt((overall * (1 - overall)) / n))));
  const guides = [[0, "solid"], [1.96, "dash"], [-1.96, "dash"], [3.09, "dot"], [-3.09, "dot"]];
  const marks = tracesByState(points, metric, points.length > 200 ? 5 : 8, (own) => ({
    x: own.map((row) => row.base),
    y: own.map((row) => row.value),
  }));
  const layout = {
    xaxis: axis(say("chart.base"), { type: "log", dtick: most / least > 300 ? 1 : "D2", tickformat: ",d" }),
    yaxis: rateAxis(say(`metric.${metric.name}`), metric.name),
    height: 620,
    showlegend: true,
  };
  return [[...guides.map(([z, dash]) => guide(sizes, limit(z), dash)), ...marks.reverse()], layout];
}
