// Columns by day, meters, and strips of runs.

import { fill, h } from "./dom.js";
import { date, number, sum } from "./words.js";

export const MARKS = {
  ".": { tone: "green", name: "Pass" },
  f: { tone: "yellow", name: "Flaky" },
  F: { tone: "red", name: "Failure" },
  i: { tone: "violet", name: "Incident" },
  b: { tone: "teal", name: "On a flagged board" },
};

const share = (value) => `${100 * Math.min(Math.max(value, 0), 1)}%`;

export const legend = (series, ...more) =>
  h(
    ".row.legend",
    series.map(({ tone, name }) => h(`span.dot.${tone}`, name)),
    more,
  );

/** Lets arrow keys walk over `cells`. Returns the function that chooses one, or with null none. */
export function walkable(element, cells, chosen) {
  let at = null;
  const choose = (index) => {
    cells[at]?.classList.remove("chosen");
    cells[(at = index)]?.classList.add("chosen");
    chosen(index);
  };
  element.tabIndex = 0;
  element.addEventListener("keydown", (event) => {
    const last = cells.length - 1;
    const from = at ?? last + 1;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(Math.min(Math.max(to, 0), last));
  });
  return choose;
}

/** The least even, round number that holds `most`, so that the middle line is whole too. */
function roundUp(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 2) / 2));
  return [2, 3, 4, 6, 8, 10, 12, 16, 20]
    .map((step) => step * unit)
    .find((top) => top >= most && top % 2 === 0);
}

/** Stacked columns. A series has a name, a tone, and `of`, which gives its value on a day. */
export function columns(label, days, series, { top, write = number, target, title } = {}) {
  top ??= roundUp(Math.max(...days.map((day) => sum(series, ({ of }) => of(day)))));
  const cells = days.map((day, index) =>
    h(
      ".column",
      { onpointerenter: () => choose(index) },
      series.map(
        ({ tone, of }) =>
          of(day) > 0 && h(`i.${tone}`, { style: { height: share(of(day) / top) } }),
      ),
    ),
  );
  const readout = h(".readout");
  const plot = h(
    ".plot",
    {
      role: "group",
      "aria-label": `${label}, by day. The arrow keys read each day.`,
      onpointerleave: (event) => event.pointerType === "mouse" && choose(null),
      onblur: () => choose(null),
    },
    cells,
    target && h(".target", { style: { bottom: share(target / top) } }),
    h("div", { "aria-live": "polite" }, readout),
  );
  const choose = walkable(plot, cells, (index) => {
    const day = days[index];
    if (!day) return fill(readout);
    // On the far side, where it neither hides the day nor leaves the card.
    Object.assign(
      readout.style,
      index < days.length / 2 ? { left: "", right: 0 } : { left: 0, right: "" },
    );
    fill(
      readout,
      h("strong", date(day.day), title && ` · ${title(day)}`),
      series.map(({ tone, name, of }) => h(`.dot.${tone}`, `${name}: ${write(of(day))}`)),
    );
  });
  const ticks = new Set([days[0], days[days.length >> 1], days.at(-1)]);
  return h(
    ".chart",
    h(
      ".axis.up",
      [top, top / 2, 0].map((value) => h("span", write(value))),
    ),
    plot,
    h(
      ".axis.along",
      [...ticks].map((day) => h("span", date(day.day))),
    ),
    legend(series, target && h("span.dashed", `Target ${write(target)}`)),
  );
}

/** Each meter is a label, a share from 0 to 1, the words for it, and a tone. */
export const meters = (all) =>
  h(
    "ul.lines",
    all.map(([label, value, words, tone = "blue"]) =>
      h(
        "li.meter",
        h(".row", h("span", label), h("span.soft", words)),
        h(".track", h(`i.${tone}`, { style: { width: share(value) } })),
      ),
    ),
  );

export function strip(marks) {
  const counted = Object.entries(MARKS)
    .filter(([mark]) => marks.includes(mark))
    .map(([mark, { name }]) => `${name}: ${marks.split(mark).length - 1}`)
    .join(", ");
  const cells = [...marks].map((mark) => h(`i.${MARKS[mark].tone}`));
  return h(".strip", { role: "img", "aria-label": counted, title: counted }, cells);
}
