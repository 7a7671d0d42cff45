import { logIn } from "../api.js";
import { h } from "../dom.js";
import { field, form } from "../forms.js";

export function login(redraw) {
  const secret = h("input", {
    name: "token",
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  const content = [
    h("h1", "Sign in"),
    field("Token", secret),
    h(
      "p.soft",
      "It needs the scope read, or govern to claim tests and give verdicts. Whoever runs the server makes one with:",
    ),
    h("pre", "flakeband token create NAME \\\n  --project PROJECT --scope govern"),
  ];
  return h(
    ".card.narrow",
    form(
      (values) => logIn(values.get("token")).then(redraw),
      content,
      h("button.primary", "Sign in"),
    ),
  );
}
