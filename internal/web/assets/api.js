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
    throw new Refusal(0, "The server does not answer. Is rota still running?");
  });
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await ask(path, options);
  if (response.ok) return response;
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
