// The errors section: a chosen cohort's curves and calibration, and the slider over its thresholds.

const recallAt = ({ tp, fn }) => tp / (tp + fn);
const precisionAt = ({ tp, fp }) => tp / (tp + fp);
const fprAt = ({ fp, tn }) => fp / (fp + tn);
const UNIT_RANGE = { range: [-0.03, 1.03], dtick: 0.25 };

function curveFigure(own, [inUse, chosen], [xName, x], [yName, y], chance, ends) {
  const point = (step, name, marker) => ({
    x: [x(step)], y: [y(step)], name, marker, mode: "markers", hoverinfo: "skip",
  });
  const steps = [...ends.slice(0, 1), ...own, ...ends.slice(1)];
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
    chosen && point(chosen, say("chart.chosen"), {
      symbol: "circle-open", color: colour("worse"), size: 16, line: { width: 2 },
    }),
  ];
  const [xaxis, yaxis] = [xName, yName].map((name) => rateAxis(say(`metric.${name}`), name, UNIT_RANGE));
  return [traces.filter(Boolean), { xaxis, yaxis, showlegend: true }];
}

/** A curve's cells at each of its thresholds. */
function stepsOf(curve) {
  const cells = (at) => {
    const [tp, fp] = [curve.tp, curve.fp].map((steps) => steps.slice(at).reduce((sum, step) => sum + step));
    return { tp, fp, fn: Math.max(curve.totals[0] - tp, 0), tn: Math.max(curve.totals[1] - fp, 0) };
  };
  return curve.threshold.map((threshold, at) => ({ threshold, inUse: at === curve.inUse, ...cells(at) }));
}

function rocFigure(steps, marked) {
  const corners = [{ tp: 1, fn: 0, fp: 1, tn: 0 }, { tp: 0, fn: 1, fp: 0, tn: 1 }];
  return curveFigure(steps, marked, ["fpr", fprAt], ["recall", recallAt], guide([0, 1], [0, 1]), corners);
}

function precisionFigure(steps, marked) {
  const [{ tp, fn, fp, tn }] = steps;
  const prevalence = precisionAt({ tp: tp + fn, fp: fp + tn });
  return curveFigure(steps, marked, ["recall", recallAt], ["precision", precisionAt], guide([0, 1], [prevalence, prevalence]), []);
}

class Errors {
  constructor(section, model) {
    Object.assign(this, { section, curves: model.curves, slider: section.querySelector(".slider input") });
    const choice = this.part("select");
    fillWithCohorts(choice, this.curves.map(({ at }) => at));
    choice.addEventListener("change", () => {
      view.curve = Number(choice.value);
      this.show();
    });
    this.slider.addEventListener("input", () => this.moveTo(this.slider.valueAsNumber));
    this.part(".slider button")?.addEventListener("click", () => {
      this.moveTo(this.curve.inUse);
      this.slider.focus();
    });
  }

  part(selector) {
    return this.section.querySelector(selector);
  }

  /** The chosen cohort's, or else that of whoever the report is about. */
  get curve() {
    const of = (cohort) => this.curves.find(({ at }) => at === cohort);
    return of(view.curve) ?? of(report.subject) ?? this.curves.find(({ at }) => at) ?? this.curves[0];
  }

  show() {
    const curve = this.curve;
    this.steps = stepsOf(curve);
    // A decision that was made row by row need not lie on the curve.
    this.decided = curve.decided && { ...curve.decided, inUse: true };
    this.part("select").value = curve.at;
    this.part("[data-whose]").textContent = nameOf(curve.at);
    for (const figure of this.section.querySelectorAll("[data-figure]")) {
      figure.textContent = curve[figure.dataset.figure]?.toPrecision(3) ?? NOTHING;
    }
    const listed = this.part(".listed tbody");
    listed?.replaceChildren(...this.steps.filter((step, at) => step.inUse || curve.listed.includes(at)).map(listedLine));
    if (listed) labelCells(listed.closest("table"));
    const reliability = this.part('[data-chart="reliability"]');
    if (reliability) draw(reliability, () => reliabilityFigure(curve.bands));
    this.slider.max = this.steps.length - 1;
    this.moveTo(this.decided ? null : (curve.inUse ?? this.steps.length >> 1));
  }

  moveTo(index) {
    const step = this.steps[index] ?? this.decided;
    const label = index == null ? say("errors.decided") : step.inUse ? `${step.threshold} (${say("chart.in_use")})` : step.threshold;
    const rates = { recall: recallAt(step), precision: precisionAt(step), fpr: fprAt(step) };
    this.slider.value = index ?? Math.max(this.steps.findLastIndex(({ tp, fp }) => tp + fp >= step.tp + step.fp), 0);
    this.slider.setAttribute("aria-valuetext", label);
    this.part("[data-threshold]").textContent = label;
    this.part("[data-rates]").textContent = Object.entries(rates)
      .map(([name, value]) => `${say(`metric.${name}`)} ${rate(value)}`)
      .join(" · ");
    for (const cell of this.section.querySelectorAll("[data-cell]")) {
      cell.textContent = people(step[cell.dataset.cell]);
    }
    const reset = this.part(".slider button");
    if (reset) reset.disabled = step.inUse;
    this.drawCurves(step);
  }

  drawCurves(chosen) {
    const [roc, precision] = ["roc", "precision"].map((kind) => this.part(`[data-chart="${kind}"]`));
    const [steps, oneClass] = [this.steps, this.curve.auc == null];
    for (const chart of [roc, precision]) chart.closest("figure").hidden = oneClass;
    if (oneClass) return;
    const marked = [this.decided ?? steps.find((step) => step.inUse), chosen];
    draw(roc, () => rocFigure(steps, marked));
    draw(precision, () => precisionFigure(steps, marked));
  }
}

function listedLine(step) {
  const figures = [people(step.fn), people(step.fp), rate(recallAt(step)), rate(precisionAt(step))];
  const name = element("th", { scope: "row" }, `${step.threshold} `, step.inUse && element("small", {}, say("chart.in_use")));
  return element("tr", { className: step.inUse ? "marked" : "" }, name, ...figures.map((x) => element("td", { className: "number" }, x)));
}

function reliabilityFigure(bands) {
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
