/**
 * @typedef {{tag: string, content?: string, revision: number}} Note
 * @typedef {{tag: string, revision: number}} NoteUndo
 * @typedef {{show?: string, note?: Note, draft?: string, question?: string, verb?: string, warning?: string, undo?: NoteUndo}} KeeperOutcome
 * @typedef {{thread?: {id: string}, notice?: string} & KeeperOutcome} Outcome
 */

export class Refusal extends Error {
  /**
   * @param {number} status zero if the server did not answer
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Unlike a cookie, the storage belongs to this port alone. It is read each time, since another tab may renew the token. */
export const token = {
  get: () => localStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => localStorage.setItem("token", value),
};

const kept = "What you have typed stays here.";

/**
 * Asks this server, with the token, and returns its answer whatever the status.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export function ask(path, options) {
  const headers = new Headers(options?.headers);
  headers.set("Authorization", `Bearer ${token.get()}`);
  // This gets errors in a person's words, and not in those of the API.
  headers.set("Rota-Console", "1");
  // On its own, a path that starts with two slashes would name another server.
  return fetch(location.origin + path, { ...options, headers }).catch(() => {
    throw new Refusal(0, `The server does not answer. ${kept} If you have restarted rota, open the address that it printed in a new tab.`);
  });
}

/**
 * Trades a token or a ticket for the token to keep. Only one that the server accepts replaces the stored token.
 * @param {string} given
 * @returns {Promise<string | undefined>} the page to start at, if it was accepted
 */
export async function admit(given) {
  const response = await ask(`/api/entrance?${new URLSearchParams({ token: given })}`, { method: "POST" });
  if (!response.ok) return undefined;
  /** @type {{token: string, start: string}} */
  const admission = await response.json();
  token.set(admission.token);
  return admission.start;
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await ask(path, options);
  if (response.ok) return response;
  if (response.status === 401) throw new Refusal(401, `The server has been started anew. ${kept} Open the address that rota printed in a new tab, and then try again here.`);
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  throw new Refusal(response.status, reply.error);
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function send(path, body, method = "POST") {
  return (await request(path, { method, body: JSON.stringify(body) })).json();
}

/**
 * Fetches a page, or a part of one, that the server has rendered.
 * @param {string} path
 */
export async function rendered(path) {
  const headers = { Accept: path.match(/^\/(\?|$)/) ? "text/html" : "*/*" };
  return new DOMParser().parseFromString(await (await request(path, { headers })).text(), "text/html");
}
