// What all charts share: their look, and being drawn only when they are about to be seen.

const pageStyle = getComputedStyle(document.body);
const colour = (name) => pageStyle.getPropertyValue(`--${name}`).trim() || colour("quiet");

const SYMBOLS = {
  worse: "triangle-down",
  better: "triangle-up",
  differs: "diamond",
  ok: "circle",
  watch: "triangle-down-open",
  inconclusive: "circle-open",
};
const markerOf = (state, size) => ({
  symbol: SYMBOLS[state] ?? "square",
  color: colour(state),
  size: SYMBOLS[state]?.startsWith("triangle") ? size + 3 : size,
  line: { width: SYMBOLS[state]?.endsWith("open") ? 1.5 : 0 },
});

/** Plotly reads tags and entities in any text that it is given. */
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

const widthOf = (letters) => letters.reduce((sum, letter) => sum + (letter > "\u2e7f" ? 2 : 1), 0);

function fitted(letters, room) {
  if (widthOf(letters) <= room) return letters.join("");
  let count = Math.max(Math.min(letters.length, room - 1), 1);
  while (count > 1 && widthOf(letters.slice(0, count)) > room - 1) count--;
  return `${letters.slice(0, count).join("")}…`;
}

/** Labels that fit in so many letters' width. Each keeps the part that tells it from the others. */
function shortened(names, room) {
  const all = names.map((name) => [...name]);
  const shared = (a, b) => a.findIndex((letter, at) => letter !== b[at]);
  const labels = all.map((letters) => {
    const alike = all.map((other) => (other === letters ? 0 : shared(letters, other)));
    const differsAt = Math.max(...alike.map((at) => (at < 0 ? letters.length - 1 : at)));
    if (widthOf(letters) <= room || widthOf(letters.slice(0, differsAt + 2)) < room) return fitted(letters, room);
    const start = fitted(letters, Math.floor(room / 3));
    const left = room - widthOf([...start]);
    let from = Math.max(differsAt - 2, 0);
    while (from > 0 && widthOf(letters.slice(from - 1)) <= left) from--;
    return start + fitted(letters.slice(from), left);
  });
  const twin = (label, at) => labels.some((other, index) => index !== at && other === label);
  return labels.map((label, at) => (twin(label, at) ? `${label} (${at + 1})` : label));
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
  axis(title, { tickformat: isDecimal(metric) ? ".2f" : ".4~%", ...settings });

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
