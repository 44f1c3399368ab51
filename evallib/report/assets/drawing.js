// What all charts share: their look, and being drawn only when they are about to be seen.

const pageStyle = getComputedStyle(document.body);
const colour = (name) => pageStyle.getPropertyValue(`--${name}`).trim() || colour("quiet");

const SYMBOLS = {
  worse: "triangle-down",
  better: "triangle-up",
  differs: "diamond",
  ok: "circle",
  inconclusive: "circle-open",
};
const markerOf = (state, size) => ({
  symbol: SYMBOLS[state] ?? "square",
  color: colour(state),
  size: SYMBOLS[state]?.startsWith("triangle") ? size + 3 : size,
  line: { width: state === "inconclusive" ? 1.5 : 0 },
});

/** Plotly reads tags and entities in any text that it is given. */
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function shortened(text, most) {
  const letters = [...text];
  return plain(letters.length > most ? `…${letters.slice(1 - most).join("")}` : text);
}

function axis(title, settings = {}) {
  return {
    title: { text: plain(title), standoff: 8 },
    gridcolor: "#edf0f4",
    linecolor: colour("rule"),
    zeroline: false,
    fixedrange: true,
    automargin: true,
    ...settings,
  };
}

const rateAxis = (title, metric, settings) =>
  axis(title, { tickformat: isDecimal(metric) ? ".2f" : ".1~%", ...settings });

const guide = (x, y, dash = "dash") => ({
  x,
  y,
  mode: "lines",
  line: { color: "#8f9bab", width: 1, dash },
  hoverinfo: "skip",
  showlegend: false,
});

const figures = new Map();
const stale = new Set();

const nearViewport = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && paint(entry.target)),
  { rootMargin: "150px" },
);

/** `figure` gives traces and a layout for the width that the chart has then. */
function draw(chart, figure) {
  figures.set(chart, figure);
  stale.add(chart);
  nearViewport.unobserve(chart);
  nearViewport.observe(chart);
}

function paint(chart) {
  const room = chart.parentElement.clientWidth && chart.clientWidth;
  if (!room || !stale.delete(chart)) return;
  const [traces, layout] = figures.get(chart)(room);
  const shared = {
    width: room,
    height: 330,
    margin: { l: 8, r: 12, t: 8, b: 8 },
    font: { family: pageStyle.fontFamily, size: 12, color: colour("ink") },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "closest",
    dragmode: false,
  };
  Plotly.react(chart, traces, { ...shared, ...layout }, { displayModeBar: false });
}

function redrawAll({ atOnce }) {
  for (const [chart, figure] of figures) {
    if (!chart.isConnected) figures.delete(chart);
    else draw(chart, figure);
  }
  if (atOnce) [...stale].forEach(paint);
}
