// Starting the page: one model in view at a time, fitted to the window or to paper.

const mains = [...document.querySelectorAll("main")];
const parts = new Map();
let inView = {};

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
  const [errors, explorer, trend] = [".errors:has(select)", ".explorer", '[data-chart="trend"]'].map((x) => main.querySelector(x));
  main.querySelector("nav").append(...sections.map(link));
  main.querySelectorAll(".stacks table").forEach(labelCells);
  if (trend) startTrend(trend, model);
  return { errors: errors && new Errors(errors, model), explorer: explorer && new Explorer(explorer, model) };
}

function showModel(index) {
  mains.forEach((main, other) => (main.hidden = other !== index));
  if (!parts.has(index)) parts.set(index, start(mains[index], report.models[index]));
  inView = parts.get(index);
  inView.errors?.show();
  inView.explorer?.show();
  redrawAll({ atOnce: false });
}

let openedForPrint = [];

function setPrinting(printing) {
  if (printing) openedForPrint = [...document.querySelectorAll("details:not([open])")];
  openedForPrint.forEach((details) => (details.open = printing));
  document.documentElement.classList.toggle("printing", printing);
  inView.explorer?.fit(printing);
  redrawAll({ atOnce: printing });
}

addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
addEventListener("resize", () => {
  inView.explorer?.showHeat();
  redrawAll({ atOnce: false });
});
document.getElementById("models").addEventListener("change", ({ target }) => showModel(Number(target.value)));
showModel(0);
document.documentElement.dataset.ready = "";
