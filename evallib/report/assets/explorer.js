// The cohorts section: which level, metric and parent are in view, and keeping its parts in step.

class Explorer {
  constructor(section, model) {
    Object.assign(this, { section, model });
    this.table = new CohortTable(this.part(".listing"), model, (parent, level) => {
      this.go([...view.trail, { level, parent }]);
      this.part(".place button").focus();
    });
    this.part(".place button").addEventListener("click", () => {
      this.go(view.trail.slice(0, -1));
      this.part(".levels :checked").focus();
    });
    this.part(".levels").addEventListener("change", ({ target }) => this.go([{ level: Number(target.value) }]));
    this.part(".metric").addEventListener("change", ({ target }) => {
      view.metric = model.metrics[target.value].name;
      this.show();
    });
  }

  get metric() {
    return this.model.metrics.find(({ name }) => name === view.metric) ?? this.model.metrics[0];
  }

  part(selector) {
    return this.section.querySelector(selector);
  }

  go(trail) {
    Object.assign(view, { trail, search: "" });
    this.show();
  }

  rows({ level, parent }) {
    return membersOfLevel[level]
      .filter((at) => parent == null || report.cohorts.parent[at] === parent)
      .map((at) => cohortRow(this.model, this.metric, at));
  }

  show() {
    const [place, metric] = [view.trail.at(-1), this.metric];
    const rows = this.rows(place);
    this.part(`.levels [value="${place.level}"]`).checked = true;
    this.part(".metric").value = this.model.metrics.indexOf(metric);
    this.part(".place").hidden = place.parent == null;
    this.part(".place strong").textContent = say("table.within", { name: nameOf(place.parent ?? 0) });
    this.showIntervals(this.part(".intervals"), place, rows);
    const funnel = this.part('[data-chart="funnel"]');
    funnel.closest("figure").hidden = !suitsFunnel(rows, metric);
    if (suitsFunnel(rows, metric)) draw(funnel, () => funnelFigure(rows, metric));
    this.showHeat();
    this.table.show(rows, metric, place.level);
  }

  showHeat() {
    const [place, card] = [view.trail.at(-1), this.part(".heat")];
    const rows = this.rows(place);
    const grid = report.levels[place.level].dimensions.length === 2 && measured(rows).length > 0 && heatGrid(rows);
    card.hidden = !(grid && grid.lines.length > 1 && grid.columns.length > 1);
    if (card.hidden) return;
    const tables = card.querySelector(".grid");
    tables.replaceChildren(...heatTables(grid, this.metric, tables.clientWidth));
    card.querySelector(".some").textContent = someOf(grid.count, rows.length);
  }

  /** Fit the window or the paper. Paper cannot be clicked, so it gets all rows, and every level. */
  fit(printing) {
    this.showHeat();
    this.table.render(this.table.limit);
    if (printing) this.showOtherLevels();
    else this.part(".other-levels").replaceChildren();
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

  showOtherLevels() {
    const others = [...report.levels.keys()].filter((level) => level && level !== view.trail.at(-1).level);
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
