import { h } from "../dom.js";
import { card, heading, period, tiles } from "../parts.js";
import { count, date, number, percent } from "../words.js";
import { rootCauses } from "./overview.js";
import { testTable } from "./tests.js";

export async function review(at) {
  const days = { days: at.query.days };
  const found = await at.get("review", days);
  const { standing, jobs } = found;
  const markdown = h(
    "a.button",
    { href: at.address("review.md", days), download: "review.md" },
    "Download as Markdown",
  );
  const section = ({ title, ask, total, tests }) =>
    card(
      `${title} (${number(total)})`,
      total
        ? [ask, total > tests.length && ` The worst ${tests.length} are shown.`]
        : "Nothing to discuss.",
      total > 0 && testTable(at, tests),
    );
  return [
    heading(
      "Weekly review",
      `${date(found.since)} to ${date(found.until)}`,
      period(at, 7),
      markdown,
    ),
    tiles(
      [
        "Green builds",
        jobs ? percent(found.green_jobs / jobs) : "–",
        `of ${count(jobs, "job")}; the target is ${percent(standing.green)}`,
      ],
      ["Red builds saved", number(found.saved_jobs), "all their failures were known flakes"],
      [
        "Newly quarantined",
        number(found.quarantines),
        `${number(standing.quarantined)} are held now`,
      ],
      ["Released", number(found.releases), "by a clean streak or by a person"],
    ),
    found.sections.map(section),
    rootCauses(found.root_causes),
  ];
}
