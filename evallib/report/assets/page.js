// Starting the page: one model in view at a time, fitted to the window or to paper.

const mains = [...document.querySelectorAll("main")];
const started = new Set();

function link(section) {
  const anchor = element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent);
  // In a notebook's frame, following the address would load the notebook itself.
  anchor.addEventListener("click", (event) => {
    event.preventDefault();
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
  return anchor;
}

function start(main, model) {
  const sections = [...main.querySelectorAll("section[id]"), document.getElementById("methods")];
  const [explorer, reliability, trend] = [".explorer", '[data-chart="reliability"]', '[data-chart="trend"]'].map(
    (selector) => main.querySelector(selector),
  );
  main.querySelector("nav").append(...sections.map(link));
  startSlider(main, model);
  if (reliability) draw(reliability, () => reliabilityFigure(model));
  if (explorer) new Explorer(explorer, model);
  if (trend) startTrend(trend, model);
}

function showModel(index) {
  mains.forEach((main, other) => (main.hidden = other !== index));
  if (!started.has(index)) start(mains[index], report.models[index]);
  started.add(index);
  redrawAll({ atOnce: false });
}

let openedForPrint = [];

function setPrinting(printing) {
  if (printing) openedForPrint = [...document.querySelectorAll("details:not([open])")];
  openedForPrint.forEach((details) => (details.open = printing));
  document.documentElement.classList.toggle("printing", printing);
  redrawAll({ atOnce: printing });
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("resize", () => redrawAll({ atOnce: false }));
document.getElementById("models").addEventListener("change", ({ target }) => showModel(Number(target.value)));
showModel(0);
document.documentElement.dataset.ready = "";
