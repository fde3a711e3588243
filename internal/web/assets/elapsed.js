import { all } from "./dom.js";

/** @type {WeakMap<HTMLElement, {seconds: number, at: number}>} What the server said of each clock, and when that arrived. */
const told = new WeakMap();

/**
 * Writes a time as the server does.
 * @param {number} seconds
 */
function spell(seconds) {
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}h` : "";
  const minutes = seconds >= 60 ? `${Math.floor(seconds / 60) % 60}m` : "";
  return `${hours}${minutes}${seconds % 60}s`;
}

/** Moves on each clock of the page. It counts from the server's figure, since the two may disagree about the time of day. */
export function tickClocks() {
  for (const clock of all("[data-seconds]")) {
    const seconds = Number(clock.dataset.seconds);
    let start = told.get(clock);
    if (start?.seconds !== seconds) {
      start = { seconds, at: Date.now() };
      told.set(clock, start);
    }
    clock.textContent = spell(seconds + Math.floor((Date.now() - start.at) / 1000));
  }
}
