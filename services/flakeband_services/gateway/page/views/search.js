import { h } from "../dom.js";
import { card, empty, heading } from "../parts.js";
import { number, oneLine } from "../words.js";
import { jobTable } from "./jobs.js";
import { testTable } from "./tests.js";

export async function search(at) {
  const { q = "" } = at.query;
  const [tests, jobs] = await Promise.all(
    ["tests", "jobs"].map((path) => at.get(path, { q, limit: 10 })),
  );
  const section = (title, view, { items, total }, draw) =>
    total > 0 &&
    card(title, h("a", { href: at.link(view, { q }) }, `All ${number(total)}`), draw(at, items));
  const advice =
    "Every word must be in a test's name, former name or owner, or in a job's id, branch, commit, environment or boards.";
  return [
    heading("Search", h("span.name", oneLine(q))),
    section("Tests", "tests", tests, testTable),
    section("Jobs", "jobs", jobs, jobTable),
    !tests.total && !jobs.total && card(null, null, empty("Nothing fits", advice)),
  ];
}
