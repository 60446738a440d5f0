// Substitutions in live play: each robot's tag, the bench and the keeper.

import { getElement, createElement } from "./dom.js";
import { sendCommand } from "./connection.js";
import { COLOURS } from "./pitch_renderer.js";

const rows = new Map();

function createRow({ colour, id }) {
  const name = `${COLOURS[colour]} ${id}`;
  const sendChange = (change) => sendCommand("substitute", { colour, id, ...change });
  const tag = createElement("input", { type: "number", min: 0, max: 255, required: true, ariaLabel: `Tag of ${name}` });
  const swap = createElement("button", { textContent: "Set tag", ariaLabel: `Set the tag of ${name}` });
  const bench = createElement("button", { type: "button", textContent: "Bench", ariaLabel: `Bench ${name}` });
  const keeper = createElement("button", { type: "button", textContent: "Keeper", ariaLabel: `Keep ${name} in goal` });
  bench.onclick = () => sendChange({ is_benched: bench.ariaPressed !== "true" });
  keeper.onclick = () => sendChange({ is_keeper: keeper.ariaPressed !== "true" });
  const form = createElement("form", {}, createElement("b", { className: COLOURS[colour], textContent: id }), tag, swap, bench, keeper);
  form.onsubmit = (event) => {
    event.preventDefault();
    sendChange({ tag: tag.valueAsNumber });
  };
  getElement("roster").append(form);
  return { tag, bench, keeper };
}

export function showRoster(robots, isStoppage) {
  getElement("substitution").hidden = !robots.length;
  getElement("roster").disabled = !isStoppage;
  for (const robot of robots) {
    const key = `${robot.colour} ${robot.id}`;
    if (!rows.has(key)) rows.set(key, createRow(robot));
    const row = rows.get(key);
    // Overwriting the input on every state would discard what is being typed.
    if (row.hostTag !== robot.tag || !isStoppage) row.tag.value = row.hostTag = robot.tag;
    row.bench.ariaPressed = robot.is_benched;
    row.keeper.ariaPressed = robot.is_keeper;
  }
}
