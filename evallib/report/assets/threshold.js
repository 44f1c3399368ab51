// The slider, and what it moves: the confusion matrix and the point on each curve.

const recallAt = ({ tp, fn }) => tp / (tp + fn);
const precisionAt = ({ tp, fp }) => tp / (tp + fp);
const fprAt = ({ fp, tn }) => fp / (fp + tn);
const UNIT_RANGE = { range: [-0.03, 1.03], dtick: 0.25 };

function curveFigure(model, chosen, [xName, x], [yName, y], chance, ends) {
  const point = (step, name, marker) => ({
    x: [x(step)], y: [y(step)], name, marker, mode: "markers", hoverinfo: "skip",
  });
  const steps = [...ends.slice(0, 1), ...model.steps, ...ends.slice(1)];
  const inUse = model.steps.find((step) => step.inUse);
  const traces = [
    chance,
    {
      x: steps.map(x),
      y: steps.map(y),
      text: steps.map((step) => `${step.threshold ?? ""}`),
      mode: "lines",
      line: { color: colour("accent"), width: 2 },
      hovertemplate: "%{text}: %{x}, %{y}<extra></extra>",
      showlegend: false,
    },
    inUse && point(inUse, say("chart.in_use"), { color: colour("ink"), size: 9 }),
    point(chosen, say("chart.chosen"), {
      symbol: "circle-open", color: colour("worse"), size: 16, line: { width: 2 },
    }),
  ];
  const [xaxis, yaxis] = [xName, yName].map((name) => rateAxis(say(`metric.${name}`), name, UNIT_RANGE));
  return [traces.filter(Boolean), { xaxis, yaxis, showlegend: true }];
}

function drawCurves(main, model, chosen) {
  const roc = main.querySelector('[data-chart="roc"]');
  if (!roc) return;
  const recall = ["recall", recallAt];
  const prevalence = precisionAt({ tp: chosen.tp + chosen.fn, fp: chosen.fp + chosen.tn });
  const corners = [{ tp: 1, fn: 0, fp: 1, tn: 0 }, { tp: 0, fn: 1, fp: 0, tn: 1 }];
  draw(roc, () => curveFigure(model, chosen, ["fpr", fprAt], recall, guide([0, 1], [0, 1]), corners));
  draw(main.querySelector('[data-chart="precision"]'), () =>
    curveFigure(model, chosen, recall, ["precision", precisionAt], guide([0, 1], [prevalence, prevalence]), []),
  );
}

function startSlider(main, model) {
  const slider = main.querySelector(".slider");
  if (!slider) return;
  const [input, reset] = [slider.querySelector("input"), slider.querySelector("button")];
  const inUse = model.steps.findIndex((step) => step.inUse);

  function moveTo(index) {
    const step = model.steps[index];
    const label = step.inUse ? `${step.threshold} (${say("chart.in_use")})` : step.threshold;
    const rates = { recall: recallAt(step), precision: precisionAt(step), fpr: fprAt(step) };
    input.value = index;
    input.setAttribute("aria-valuetext", label);
    slider.querySelector("[data-threshold]").textContent = label;
    slider.querySelector("[data-rates]").textContent = Object.entries(rates)
      .map(([name, value]) => `${say(`metric.${name}`)} ${rate(value)}`)
      .join(" · ");
    for (const cell of main.querySelectorAll("[data-cell]")) {
      cell.textContent = people(step[cell.dataset.cell]);
    }
    if (reset) reset.disabled = step.inUse;
    drawCurves(main, model, step);
  }

  input.addEventListener("input", () => moveTo(input.valueAsNumber));
  reset?.addEventListener("click", () => {
    moveTo(inUse);
    input.focus();
  });
  moveTo(inUse < 0 ? model.steps.length >> 1 : inUse);
}

function reliabilityFigure({ bands }) {
  const observed = {
    x: bands.map((band) => band.expected),
    y: bands.map((band) => band.value),
    error_y: {
      array: bands.map((band) => band.high - band.value),
      arrayminus: bands.map((band) => band.value - band.low),
      thickness: 1.2,
      width: 0,
    },
    text: bands.map((band) => plain(`${people(band.n)} ${report.terms.unit}`)),
    hovertemplate: "%{x} → %{y}<br>%{text}<extra></extra>",
    mode: "lines+markers",
    line: { color: colour("accent"), width: 1.5 },
    marker: { size: 8 },
  };
  const [xaxis, yaxis] = ["promised", "observed"].map((name) => rateAxis(say(`chart.${name}`), "", UNIT_RANGE));
  return [[guide([0, 1], [0, 1]), observed], { xaxis, yaxis, showlegend: false }];
}
