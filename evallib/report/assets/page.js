// Starting the page: one model or class in view at a time, fitted to the window or to paper.

const mains = [...document.querySelectorAll("main")];
const parts = new Map();
const chosen = { model: 0, position: -1 }; // a position of -1 stands for all the classes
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
  const [errors, explorer, trend, classes] = [".errors:has(select)", ".explorer", '[data-chart="trend"]', ".classes"].map((x) => main.querySelector(x));
  main.querySelector("nav").append(...sections.map(link));
  main.querySelectorAll(".stacks table").forEach(labelCells);
  if (trend) startTrend(trend, model);
  if (classes) return { errors: new Classes(classes, report.overviews[chosen.model], classesOfModel(), openClass) };
  return { errors: errors && new Errors(errors, model), explorer: explorer && new Explorer(explorer, model) };
}

const classesOfModel = () => report.models.slice(chosen.model * report.classes.length).slice(0, report.classes.length);

function openClass(position) {
  const [tab, list] = [`[value="${position}"]:is(input)`, "select"].map((x) => document.querySelector(`#classes ${x}`));
  if (tab) tab.checked = true;
  else list.value = position;
  show({ position });
  (tab ?? list).focus();
}

function show(choice) {
  const { model, position } = Object.assign(chosen, choice);
  const index = report.classes.length ? model * report.classes.length + position : model;
  const overview = report.classes.length > 0 && position < 0;
  const main = document.getElementById(overview ? `o${model}` : `m${index}`);
  mains.forEach((other) => (other.hidden = other !== main));
  if (!overview) report.terms = report.models[index].terms;
  if (!parts.has(main)) parts.set(main, start(main, report.models[index]));
  inView = parts.get(main);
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
document.getElementById("models").addEventListener("change", ({ target }) => show({ model: Number(target.value) }));
document.getElementById("classes")?.addEventListener("change", ({ target }) => show({ position: Number(target.value) }));
show({});
document.documentElement.dataset.ready = "";
