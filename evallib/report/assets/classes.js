// The page over all of a model's classes: any cohort's confusion matrix, and each class in it.

class Classes {
  /** `models` has the figures of each class against the rest. `onOpen(position)` shows one's page. */
  constructor(section, overview, models, onOpen) {
    Object.assign(this, { section, overview, models, onOpen, choice: section.querySelector("select") });
    fillWithCohorts(this.choice, [...report.cohorts.level.keys()]);
    this.choice.addEventListener("change", () => {
      view.curve = Number(this.choice.value);
      this.show();
    });
  }

  show() {
    const at = view.curve ?? report.subject ?? 1;
    this.choice.value = at;
    this.section.querySelectorAll("[data-whose]").forEach((name) => (name.textContent = nameOf(at)));
    this.showMatrix(this.section.querySelector(".confusion"), at);
    const table = this.section.querySelector(".each table");
    table.tBodies[0].replaceChildren(...this.models.map((model, position) => this.line(model, position, at, table)));
    labelCells(table);
  }

  showMatrix(card, at) {
    const { cells, averages } = this.overview;
    card.hidden = !cells;
    if (!cells) return;
    const matrix = report.classes.map(() => report.classes.map(() => 0));
    const [first, size] = [cells.at.indexOf(at), report.classes.length];
    for (let index = first; cells.at[index] === at; index++) {
      matrix[Math.floor(cells.cell[index] / size)][cells.cell[index] % size] = cells.n[index];
    }
    const heading = (scope, text) => element("th", { scope }, text);
    const head = element("tr", {}, element("td", {}, say("classes.corner")), ...report.classes.map((name) => heading("col", name)));
    const lines = matrix.map((counts, label) => {
      const total = counts.reduce((sum, count) => sum + count);
      const cell = (count, called) => {
        const share = element("small", {}, count ? rate(count / total) : "");
        const made = element("td", { className: called === label ? "right" : "wrong" }, people(count), share);
        made.style.setProperty("--share", count / total || 0);
        return made;
      };
      return element("tr", {}, heading("row", report.classes[label]), ...counts.map(cell));
    });
    card.querySelector("table").replaceChildren(...(first < 0 ? [] : [head, ...lines]));
    card.querySelector(".some").hidden = first >= 0 || averages.accuracy[at] == null;
    const figure = ([name, values]) => {
      const value = /^(f1|kappa)/.test(name) ? values[at]?.toFixed(3) : rate(values[at]);
      return element("div", {}, element("dt", {}, say(`metric.${name}`)), element("dd", {}, value ?? NOTHING));
    };
    card.querySelector("dl").replaceChildren(...Object.entries(averages).map(figure));
  }

  line(model, position, at, table) {
    const labelled = table.tHead.rows[0].cells.length > 3;
    const metric = model.metrics.find(({ name }) => name === (labelled ? "recall" : "selection_rate"));
    const row = metric && cohortRow(model, metric, at);
    const cells = { tp: model.tp[at], fn: model.fn[at], fp: model.fp[at] };
    const note = (text) => text && element("small", {}, text);
    const other = decode(model.confused, at);
    const value = [rate(row ? row.value : recallAt(cells)), note(row?.low != null && `${rate(row.low)} – ${rate(row.high)}`)];
    const figures = labelled
      ? [[people(cells.tp == null ? null : cells.tp + cells.fn)], [people(cells.fn), note(other && say("classes.mostly", { other }))], value, [rate(precisionAt(cells))]]
      : [value];
    const open = element("button", { type: "button", onclick: () => this.onOpen(position) }, `${report.classes[position]} ›`);
    return element(
      "tr",
      { className: `is-${row?.state}` },
      element("th", { scope: "row" }, open),
      element("td", { className: "words" }, row && at ? badge(row.state) : NOTHING),
      ...figures.map((parts) => element("td", { className: "number" }, ...parts)),
    );
  }
}
