import { h } from "../dom.js";
import { PAGE, card, heading, pager, period, tiles } from "../parts.js";
import { count, date, number, percent } from "../words.js";
import { rootCauses } from "./overview.js";
import { testTable } from "./tests.js";

export async function review(at) {
  const days = { days: at.query.days };
  const { section: only, offset } = at.query;
  const found = await at.get("review", { ...days, section: only, offset, limit: PAGE });
  const { standing, jobs } = found;
  const markdown = h(
    "a.button",
    { href: at.address("review.md", days), download: "review.md" },
    "Download as Markdown",
  );
  const more = (key, total) =>
    h("a.button", { href: at.varied({ section: key, offset: PAGE }) }, `${total - PAGE} more`);
  const section = ({ key, title, ask, total, tests, next_offset }) =>
    card(
      `${title} (${number(total)})`,
      total ? ask : "Nothing to discuss.",
      total > 0 && testTable(at, tests),
      only
        ? pager(at, { items: tests, total, next_offset })
        : next_offset !== null && h(".row.pager", more(key, total)),
    );
  return [
    heading(
      "Weekly review",
      `${date(found.since)} to ${date(found.until)}`,
      period(at, 7),
      only && h("a.button", { href: at.varied({ section: null }) }, "The whole review"),
      markdown,
    ),
    tiles(
      [
        "Green builds",
        jobs ? percent(found.green_jobs / jobs) : "–",
        `of ${count(jobs, "job")}; the target is ${percent(standing.green)}`,
      ],
      ["Red builds saved", number(found.saved_jobs), "all their failures were excused, as flakes or by a hold"],
      [
        "Newly quarantined",
        number(found.quarantines),
        `${count(standing.quarantined, "test")} in quarantine now`,
      ],
      ["Released", number(found.releases), "by a clean streak or by a person"],
    ),
    found.sections.map(section),
    rootCauses(found.root_causes),
  ];
}
