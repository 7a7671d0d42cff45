// The REST API, and addresses on this page. Paths are relative, so a proxy may add a prefix.

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

let csrf = null;

function encoded(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function request(method, address, body) {
  const headers = { "Content-Type": "application/json", ...(csrf && { "X-CSRF-Token": csrf }) };
  const response = await fetch(address, { method, headers, body: JSON.stringify(body) }).catch(
    () => {
      throw new Refusal(0, "the server does not answer");
    },
  );
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Refusal(response.status, answer?.detail ?? `the server answered ${response.status}`);
}

export async function session() {
  const found = await request("GET", "api/v1/session");
  csrf = found.csrf;
  return found;
}

export const logIn = (token) => request("POST", "api/v1/session", { token });
export const logOut = () => request("DELETE", "api/v1/session");
export const projects = () => request("GET", "api/v1/projects?limit=1000");

/** What a view is given: its project's API and links, and the query of its own address. */
export function place({ project, view, query, session, redraw }) {
  const address = (path, values = {}) =>
    `api/v1/projects/${encodeURIComponent(project)}/${path}${encoded(values)}`;
  const link = (to, values = {}) => `#/${to}${encoded({ project, ...values })}`;
  return {
    project,
    query,
    session,
    redraw,
    address,
    link,
    governs: session.scopes.includes("govern"),
    get: (path, values) => request("GET", address(path, values)),
    post: (path, body) => request("POST", address(path), body),
    /** This view with other values, from its first page unless they say otherwise. */
    varied: (values) => link(view, { ...query, offset: null, ...values }),
  };
}
