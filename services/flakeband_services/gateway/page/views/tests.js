import { strip } from "../charts.js";
import { h } from "../dom.js";
import {
  PAGE,
  band,
  card,
  chooser,
  empty,
  filters,
  heading,
  pager,
  short,
  table,
  testLink,
} from "../parts.js";
import { capital, count, oneLine, percent } from "../words.js";

const BANDS = [
  ["", "Any band"],
  ...["red", "orange", "yellow", "green"].map((name) => [name, capital(name)]),
];
const LISTS = [
  ["", "All tests"],
  ["queue", "Work queue"],
  ["quarantined", "Quarantined"],
  ["unowned", "With no owner"],
];
const ORDERS = [
  ["", "By score"],
  ["flake-rate", "By flake rate on the default branch"],
  ["instability", "By instability"],
];

export async function tests(at) {
  const { q, band, list, by, owner, offset } = at.query;
  const page = await at.get("tests", { q, band, list, by, owner, offset, limit: PAGE });
  const advice =
    by === "flake-rate"
      ? "Ranking by flake rate takes 30 runs on the default branch."
      : q || band || list || owner
        ? "Try fewer words, or clear a filter."
        : "Send a report with flakeband publish.";
  at.waiting = !page.total && !(q || band || list || by || owner || offset);
  const everyones = h("a", { href: at.varied({ owner: null }) }, "Show everyone's");
  return [
    heading("Tests", [`${count(page.total, "test")}, worst first`, owner && [`, of ${oneLine(owner)}. `, everyones]]),
    filters(
      at,
      "Filter by name or owner",
      [
        chooser(at, "list", "List", LISTS),
        chooser(at, "band", "Band", BANDS),
        chooser(at, "by", "Order", ORDERS),
      ],
      withOwner,
    ),
    card(
      null,
      null,
      page.items.length ? testTable(at, page.items, by) : empty("No test fits", advice),
    ),
    pager(at, page),
  ];
}

/** A word such as @acme/web among the filter's words is an owner. */
function withOwner(text) {
  const words = text.split(/\s+/).filter(Boolean);
  const owner = words.find((word) => word.startsWith("@"));
  return owner ? { owner, q: words.filter((word) => word !== owner).join(" ") } : { q: text };
}

function figure(test, by) {
  if (by === "instability") return test.instability.toFixed(3);
  if (!test.flake_rate_measurable) return h("span.soft", "no retries");
  return percent((by === "flake-rate" ? test.default_flake_rate : test.flake_rate).rate);
}

const reason = (test) =>
  test.band !== "green" && h(".soft.small.clamp", { title: test.why }, capital(oneLine(test.why)));

export const testTable = (at, rows, by) =>
  table(rows, [
    ["Band", (test) => band(test.band)],
    ["Test", (test) => [testLink(at, test.test_id), reason(test)], "wide"],
    ["Latest runs", (test) => strip(test.strip.slice(-30)), "extra"],
    ["Score", (test) => test.score.toFixed(3), by ? "number.extra" : "number"],
    [
      by === "instability" ? "Instability" : "Flake rate",
      (test) => figure(test, by),
      by ? "number" : "number.extra",
    ],
    [
      "Owner",
      (test) => [
        short(test.owner) ?? h("span.soft", "nobody"),
        test.claimed_by && h(".soft.small", short(`claimed by ${test.claimed_by}`)),
      ],
      "owner.extra",
    ],
  ]);
