// The cohorts section: which level, metric and parent are in view, and keeping its parts in step.

class Explorer {
  constructor(section, model) {
    Object.assign(this, { section, model, metric: model.metrics[0], trail: [{ level: 1 }] });
    this.table = new CohortTable(this.part(".listing"), (parent, level) => {
      this.go([...this.trail, { level, parent }]);
      this.part(".place button").focus();
    });
    this.part(".place button").addEventListener("click", () => {
      this.go(this.trail.slice(0, -1));
      this.part(".levels :checked").focus();
    });
    this.part(".levels").addEventListener("change", ({ target }) => this.go([{ level: Number(target.value) }]));
    this.part(".metric").addEventListener("change", ({ target }) => {
      this.metric = model.metrics[target.value];
      this.show();
    });
    addEventListener("beforeprint", () => this.showOtherLevels());
    addEventListener("afterprint", () => this.part(".other-levels").replaceChildren());
    this.show();
  }

  part(selector) {
    return this.section.querySelector(selector);
  }

  go(trail) {
    this.trail = trail;
    this.table.search.value = "";
    this.show();
  }

  rows({ level, parent }) {
    return membersOfLevel[level]
      .filter((at) => parent == null || report.cohorts.parent[at] === parent)
      .map((at) => cohortRow(this.model, this.metric, at));
  }

  show() {
    const [view, metric] = [this.trail.at(-1), this.metric];
    const rows = this.rows(view);
    this.part(`.levels [value="${view.level}"]`).checked = true;
    this.part(".place").hidden = view.parent == null;
    this.part(".place strong").textContent = say("table.within", { name: nameOf(view.parent ?? 0) });
    this.showIntervals(this.part(".intervals"), view, rows);
    this.showIf("funnel", suitsFunnel(rows, metric), () => funnelFigure(rows, metric));

    const twoWay = report.levels[view.level].dimensions.length === 2 && measured(rows).length > 0;
    const grid = twoWay && heatGrid(rows);
    const card = this.showIf("heat", grid && grid.lines.length > 1, (width) => heatFigure(grid, metric, width));
    card.querySelector(".some").textContent = grid ? someOf(grid.count, rows.length) : "";
    this.table.show(rows, metric, view.level);
  }

  showIf(kind, suits, figure) {
    const chart = this.part(`[data-chart="${kind}"]`);
    const card = chart.closest("figure");
    card.hidden = !suits;
    if (suits) draw(chart, figure);
    return card;
  }

  showIntervals(card, { level, parent }, rows) {
    const metric = this.metric;
    const title = say("chart.title", {
      question: say(`question.${metric.name}`),
      level: report.levels[level].dimensions.map(spoken).join(" › "),
    });
    const tally = parent == null ? metric.tallies[level] : tallyOf(rows);
    const [chosen, chart] = [intervalRows(rows, metric), card.querySelector(".chart")];
    card.querySelector("h3").textContent = chart.ariaLabel = title;
    card.querySelector(".tally").replaceChildren(...Object.entries(tally).map((entry) => badge(...entry)));
    chart.hidden = !measured(chosen).length;
    card.querySelector(".some").textContent = chart.hidden ? say("chart.nothing") : someOf(chosen.length, rows.length);
    draw(chart, (width) => intervalFigure(chosen, metric, width));
  }

  /** Paper cannot be clicked, so it gets every level's intervals. */
  showOtherLevels() {
    const others = [...report.levels.keys()].filter((level) => level && level !== this.trail.at(-1).level);
    const cards = others.map((level) => {
      const card = this.part(".intervals").cloneNode(true);
      card.querySelector(".chart").replaceWith(element("div", { className: "chart", role: "img" }));
      this.showIntervals(card, { level }, this.rows({ level }));
      return card;
    });
    this.part(".other-levels").replaceChildren(...cards);
    cards.forEach((card) => paint(card.querySelector(".chart")));
  }
}

function tallyOf(rows) {
  const counts = URGENCY.map((state) => [state, rows.filter((row) => row.state === state).length]);
  return Object.fromEntries(counts.filter(([, count]) => count));
}

const someOf = (shown, all) => (shown < all ? say("chart.some", { shown: people(shown), all: people(all) }) : "");
