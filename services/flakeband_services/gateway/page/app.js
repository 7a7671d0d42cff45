// Draws the view that the address names: `#/VIEW?project=…`.

import * as api from "./api.js";
import { drawBar } from "./bar.js";
import { fill, h } from "./dom.js";
import { card, empty } from "./parts.js";
import { benches } from "./views/benches.js";
import { causes } from "./views/causes.js";
import { job } from "./views/job.js";
import { jobs } from "./views/jobs.js";
import { login } from "./views/login.js";
import { overview } from "./views/overview.js";
import { review } from "./views/review.js";
import { search } from "./views/search.js";
import { test } from "./views/test.js";
import { tests } from "./views/tests.js";
import { capital, joined } from "./words.js";

const VIEWS = new Map(
  Object.entries({ overview, tests, test, jobs, job, causes, benches, review, search }),
);
const LAST_PROJECT = "flakeband.project";
const main = document.getElementById("view");
let newest = 0;
let drawn = null;
let names = [];

/** The project that was looked at last, or else the largest. */
async function chooseProject(named, session) {
  if (!names.includes(named)) {
    const { items } = await api.projects();
    names = items.map(({ project }) => project);
    const last = localStorage.getItem(LAST_PROJECT);
    named ||= names.includes(last) ? last : items.sort((a, b) => b.tests - a.tests)[0]?.project;
  }
  if (names.includes(named)) localStorage.setItem(LAST_PROJECT, named);
  return named || (session.project === "*" ? "default" : session.project);
}

function trouble(error, at) {
  if (error.status === 401) return login(draw);
  if (!(error instanceof api.Refusal)) reportError(error);
  const title =
    { 403: "Not allowed", 404: "Not found" }[error.status] ?? "This could not be loaded";
  const said = empty(title, capital(error.message));
  const back = at && h("a.button", { href: at.link("overview") }, "Go to the overview");
  said.append(h(".row", h("button", { onclick: draw }, "Try again"), back));
  return card(null, null, said);
}

async function draw() {
  const turn = ++newest;
  const [, path, parameters] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const view = path || "overview";
  const query = Object.fromEntries(new URLSearchParams(parameters));
  main.ariaBusy = "true";
  let at, content;
  try {
    const session = await api.session();
    const project = await chooseProject(query.project, session);
    at = api.place({ project, view, query, session, redraw: draw });
    if (!VIEWS.has(view)) throw new api.Refusal(404, `there is no view named ${view}`);
    content = await VIEWS.get(view)(at);
  } catch (error) {
    content = trouble(error, at);
  }
  if (turn !== newest) return;

  const focused = document.activeElement?.id;
  const simulated = at?.project.startsWith("simulated-");
  drawBar(at, view, names);
  fill(
    main,
    simulated &&
      h(
        "p.note.violet.small",
        h("strong", "Simulated data."),
        " These tests, jobs and teams are made up; the decisions on them are flakeband's own.",
      ),
    content,
  );
  main.ariaBusy = "false";
  document.title = joined(main.querySelector("h1, h2")?.textContent, at?.project, "flakeband");
  settleFocus(`${view} ${query.id}`, focused);
}

/** Within a view the keyboard stays where it was. In a new one it starts at the top. */
function settleFocus(now, focused) {
  const stay = now === drawn && document.getElementById(focused);
  const next = main.querySelector("[autofocus]") || stay || (drawn && main);
  if (now !== drawn || stay?.closest?.(".pager")) scrollTo(0, 0);
  if (next) next.focus({ preventScroll: true });
  drawn = now;
}

document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});
addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close();
  draw();
});
draw();
