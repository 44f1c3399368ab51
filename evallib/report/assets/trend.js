// A metric over earlier dates. Lines differ in dash and mark as well as in colour.

const LINES = [
  ["#17212e", "solid", "circle"],
  ["#b3261e", "dash", "square"],
  ["#1d5b9e", "dot", "diamond"],
  ["#a66d00", "dashdot", "triangle-up"],
  ["#6b3fa8", "longdash", "x"],
];

function trendFigure(model, metric) {
  const names = shortened(model.trend.map(({ name }) => name), 30);
  const traces = model.trend.map(({ points }, index) => {
    const [color, dash, symbol] = LINES[index];
    return {
      x: points.map((point) => point.date),
      y: points.map((point) => point[metric]),
      name: plain(names[index]),
      mode: "lines+markers",
      line: { color, dash, width: index ? 1.5 : 2.5 },
      marker: { symbol, size: 8 },
    };
  });
  const dates = [...new Set(traces.flatMap((trace) => trace.x))];
  const xaxis = axis("", { type: "date", tickformat: "%Y-%m-%d", tickvals: dates.length < 7 ? dates : undefined });
  return [traces, { xaxis, yaxis: rateAxis(say(`metric.${metric}`), metric), showlegend: true }];
}

function startTrend(chart, model) {
  const choice = chart.closest("figure").querySelector("select");
  const show = () => draw(chart, () => trendFigure(model, model.metrics[choice.value].name));
  choice.addEventListener("change", show);
  show();
}
