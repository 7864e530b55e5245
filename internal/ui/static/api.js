// Asks the server.

/** The server gives up on the database after 30 s. This is for a server that says nothing at all. */
const patienceMs = 45000;

/** The status is 400 for a wrong question, 503 for a database that does not answer, and 0 if the server itself does not. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const isMistake = (error) => error instanceof Refusal && error.status === 400;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Question} question
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export async function ask(route, question, signal) {
  const given = Object.entries(question).flatMap(([key, value]) => (value === undefined ? [] : [[key, `${value}`]]));
  const response = await fetch(`api/${route}?${new URLSearchParams(given)}`, {
    signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMs)]),
  }).catch((error) => {
    throw new Refusal(error.message, 0);
  });
  if (response.ok) return response.json();
  const isJSON = response.headers.get("Content-Type") === "application/json";
  throw isJSON ? new Refusal((await response.json()).error, response.status) : new Refusal(await response.text(), 0);
}

/**
 * Keeps the answer to one question. A new question calls off the last, which would otherwise hold one of the browser's few connections.
 * @template T
 */
export class Latest {
  key = "";
  controller = new AbortController();
  /** @type {Promise<T> | undefined} */
  answer;

  /**
   * @param {string} key
   * @param {(signal: AbortSignal) => Promise<T>} load
   */
  get(key, load) {
    if (this.answer && key === this.key) return this.answer;
    this.controller.abort();
    this.controller = new AbortController();
    const answer = load(this.controller.signal);
    Object.assign(this, { key, answer });
    // A failure is not kept, so that the next step asks again.
    answer.catch(() => {
      if (this.answer === answer) this.answer = undefined;
    });
    return answer;
  }
}
