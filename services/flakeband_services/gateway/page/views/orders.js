// What people can order for a test, each offered only where it makes sense.

import { h } from "../dom.js";
import { field, options, orderButton } from "../forms.js";
import { DAY, ROOT_CAUSES, count, oneLine } from "../words.js";

const VERDICTS = [
  ["fixed", "Fixed: release it, on probation"],
  ["observe", "Observe: leave it as it is for now"],
  ["retire", "Retire: it should leave the suite"],
];

const expiry = () =>
  field(
    "Lapses after",
    h(
      "select",
      { name: "days" },
      [1, 3, 7, 14, 30].map((n) => new Option(count(n, "day"), n, false, n === 7)),
    ),
  );
const expiresAt = (values) => Date.now() + values.get("days") * DAY;

export function orders(at, test) {
  if (test.renamed_to) return [];
  const button = (route, { more, ...dialog }) =>
    orderButton(at, {
      ...dialog,
      id: route,
      async send(signed, values) {
        const { card } = await at.post(`test/${route}`, {
          test_id: test.test_id,
          ...signed,
          ...more?.(values),
        });
        return card
          ? `Done. The test is ${card.band} (${card.status}).`
          : "The order is stored, but the scorer is behind.";
      },
    });
  const troubled = test.band !== "green" || test.status !== "stable" || test.score > 0;
  const ways = test.signatures.map(({ signature, summary }) => [
    signature,
    h("code", oneLine(summary) || "no text"),
  ]);
  return [
    troubled &&
      button("claim", {
        title: "Claim",
        about: "Take this test on, so that others know who is looking.",
        primary: !test.claim,
      }),
    troubled &&
      button("verdict", {
        title: "Give a verdict",
        about: "Say what becomes of the test, and what the root cause was.",
        primary: test.claim && !test.verdict,
        fields: () => [
          options("Verdict", "radio", "verdict", VERDICTS),
          options("Root cause", "radio", "root_cause", Object.entries(ROOT_CAUSES)),
        ],
        more: (values) => ({
          verdict: values.get("verdict"),
          root_cause: values.get("root_cause"),
        }),
      }),
    test.quarantined &&
      button("release", {
        title: "Release",
        about: "Every failure of this test blocks again. When the order lapses, the rules decide.",
        needsReason: true,
        fields: expiry,
        more: (values) => ({ expires_at: expiresAt(values) }),
      }),
    (troubled || ways.length > 0) &&
      button("quarantine", {
        title: "Hold by hand",
        about: "The failures that you choose stop blocking merges, with or without evidence.",
        needsReason: true,
        fields: () => [
          options("Excuse", "checkbox", "signatures", [
            ...ways,
            ["any", "Any failure, a real one too"],
          ]),
          expiry(),
        ],
        more(values) {
          if (!values.has("signatures")) throw new Error("choose at least one failure to excuse");
          return { signatures: values.getAll("signatures"), expires_at: expiresAt(values) };
        },
      }),
  ];
}
