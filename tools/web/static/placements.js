// The sandbox's editor for [placements].

import { getElement, createElement, showNotice } from "./dom.js";
import { sendRequest } from "./connection.js";

export class PlacementEditor {
  world = null; // null while the scene is edited instead
  #lastRequestId = 0;
  #isChecking = false;
  #isStale = false;
  #editedWorlds = new Map();

  // `scene` supplies the fields that a placement lacks. `onChange` redraws the pitch.
  constructor(restarts, scene, onChange) {
    Object.assign(this, { scene, onChange });
    getElement("placements").hidden = false;
    getElement("restart").append(...restarts.map((name) => createElement("option", { value: name, textContent: name.replace("_", " ") })));
    getElement("restart").onchange = getElement("restart-side").onchange = () => this.#loadPlacement(false);
    getElement("default-placement").onclick = () => this.#loadPlacement(true);
    getElement("save-placement").onclick = () =>
      sendRequest("save_placement", this.#buildPayload()).then(showNotice, ({ message }) => showNotice(message));
  }

  #buildPayload() {
    return { restart: getElement("restart").value, side: getElement("restart-side").value, robots: this.world?.blue };
  }

  async #loadPlacement(isDefault) {
    const { restart, side } = this.#buildPayload();
    const [key, requestId] = [`${restart} ${side}`, ++this.#lastRequestId];
    if (restart && (isDefault || !this.#editedWorlds.has(key))) {
      const response = await sendRequest("placement", { restart, side, is_default: isDefault }).catch(({ message }) => showNotice(message));
      if (!response || requestId !== this.#lastRequestId) return;
      const title = `${restart.replace("_", " ")}, ${side}`.toUpperCase();
      this.#editedWorlds.set(key, { ...this.scene, ...response, yellow: [], title });
    }
    this.world = this.#editedWorlds.get(key) ?? null;
    getElement("sandbox").hidden = !!this.world;
    getElement("placement-controls").hidden = getElement("restart-side").hidden = !this.world;
    showNotice("");
    this.onChange();
  }

  // At most one request is in flight, and the last one has the final poses.
  async checkLegality() {
    this.#isStale = true;
    if (this.#isChecking) return;
    this.#isChecking = true;
    while (this.#isStale && this.world) {
      this.#isStale = false;
      const violation = await sendRequest("check_placement", this.#buildPayload()).catch(({ message }) => message);
      getElement("violation").textContent = violation ? `Illegal: ${violation}.` : "Legal.";
      getElement("violation").classList.toggle("alert", !!violation);
      getElement("save-placement").disabled = !!violation;
    }
    this.#isChecking = false;
  }
}
