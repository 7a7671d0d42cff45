import { h } from "../dom.js";
import { PAGE, card, empty, heading, pager, period, short, table, when } from "../parts.js";
import { count, joined, number, oneLine } from "../words.js";
import { labelPill } from "./cause.js";

export async function causes(at) {
  const { days, offset } = at.query;
  const page = await at.get("causes", { days, offset, limit: PAGE });
  const error = (cause) => [
    h(
      "a",
      { href: at.link("job", { id: cause.job_id }) },
      h("code.clamp", oneLine(cause.summary) || "No error text"),
    ),
    h(
      ".soft.small.clamp",
      joined(cause.tests[0], cause.failures > 1 && `${number(cause.failures - 1)} more`),
    ),
  ];
  const columns = [
    ["Label", ({ labels }) => labels.length > 0 && labelPill(labels[0])],
    ["Cause", error, "wide"],
    ["Jobs", (cause) => number(cause.jobs), "number.extra"],
    ["Priority", (cause) => number(cause.priority), "number.extra"],
    ["Goes to", ({ routes }) => short(joined(...routes.map(({ to }) => to))), "extra"],
    ["Last seen", (cause) => h("span.soft", when(cause.at)), "extra"],
  ];
  const none = empty(
    "No cause in this period",
    "The failures of each job that you publish are grouped here by what seems to be behind them.",
  );
  return [
    heading("Causes", `${count(page.total, "cause")}, the latest first`, period(at, 30)),
    card(null, null, page.items.length ? table(page.items, columns) : none),
    pager(at, page),
  ];
}
