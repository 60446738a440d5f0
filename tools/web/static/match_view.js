// What every view shows: the pitch, the score, the robots, and the selected robot's field.

import { getElement, createElement, formatTime } from "./dom.js";
import { sendRequest } from "./connection.js";
import { COLOURS, drawPitch } from "./pitch_renderer.js";

const FIELD_PERIOD_MS = 150;

export class MatchView {
  worlds = [];
  reports = [];
  gains = {};
  hasHandles = false;
  showsFields = true;
  selected = null;
  driven = null;
  #field = null;
  #isRequesting = false;
  #isStale = false;
  #isDrawDue = false;
  #rows = new Map();

  constructor() {
    new ResizeObserver(() => this.#scheduleRedraw()).observe(getElement("pitch"));
    getElement("pitch").addEventListener("pointerdown", (event) => {
      const hit = this.findRobotAt(event);
      if (hit) this.#selectRobot(hit.colour, hit.robot.id);
    });
  }

  applyHello(hello) {
    this.hello = hello;
    COLOURS.forEach((colour, index) => (getElement(`${colour}-name`).textContent = hello.names[index]));
    const { length_m, width_m, goal_depth_m } = hello.setup.pitch;
    getElement("pitch").style.setProperty("--pitch-shape", (length_m + 2 * goal_depth_m) / width_m);
  }

  showWorlds(worlds, status, reports = []) {
    Object.assign(this, { worlds, reports });
    const world = worlds.at(-1);
    getElement("score").textContent = `${world.goals_blue} : ${world.goals_yellow}`;
    getElement("clock").textContent = formatTime(world.time_s);
    getElement("status").textContent = status;
    getElement("status").classList.toggle("halted", status.startsWith("HALT"));
    this.refreshField();
    this.#scheduleRedraw();
  }

  findRobotAt(event) {
    if (!this.toMetres) return null;
    const { x, y, metresPerPx } = this.toMetres(event);
    const hitRadius = Math.max(0.6 * this.hello.setup.robot.size_m, 12 * metresPerPx);
    const robots = COLOURS.flatMap((colour) => this.worlds.at(-1)[colour].map((robot) => ({ colour, robot })));
    return robots.find(({ robot }) => Math.hypot(robot.x_m - x, robot.y_m - y) < hitRadius);
  }

  #selectRobot(colour, id) {
    if (!this.hello.has_fields[COLOURS.indexOf(colour)]) return;
    this.selected = { colour, id };
    this.refreshField();
  }

  // At most one request is in flight, so a slow host receives fewer.
  async refreshField() {
    this.#isStale = true;
    if (this.#isRequesting) return;
    this.#isRequesting = true;
    while (this.#isStale) {
      this.#isStale = false;
      const world = this.worlds.at(-1);
      const colour = this.selected?.colour ?? COLOURS[this.hello.has_fields.indexOf(true)];
      const id = this.selected?.id ?? world[colour]?.at(-1)?.id;
      if (id === undefined) break;
      const payload = { world, colour: COLOURS.indexOf(colour), id, gains: this.gains };
      const field = await sendRequest("field", { ...payload, with_cells: !!this.selected }).catch(() => null);
      this.#field = field && { ...field, colour };
      this.#scheduleRedraw();
      await new Promise((resolve) => setTimeout(resolve, FIELD_PERIOD_MS));
    }
    this.#isRequesting = false;
  }

  #scheduleRedraw() {
    if (this.#isDrawDue || !this.worlds.length) return;
    this.#isDrawDue = true;
    requestAnimationFrame(() => {
      this.#isDrawDue = false;
      const field = this.showsFields ? this.selected && this.#field : null;
      const worlds = [...this.worlds.slice(0, -1), this.#getWorldWithRoles(this.worlds.at(-1))];
      this.toMetres = drawPitch(getElement("pitch"), this.hello.setup, worlds, { ...this, field });
      getElement("legend").hidden = !field;
      if (field) getElement("selected").textContent = `${this.selected.colour} ${this.selected.id}`;
      this.#renderRobots(worlds.at(-1));
      this.#renderFormations(this.#field?.formations ?? []);
    });
  }

  // In a scene that is being edited, the roles are those that the team would choose.
  #getWorldWithRoles(world) {
    if (!this.hasHandles || !this.showsFields || !this.#field) return world;
    const { colour, roles } = this.#field;
    return { ...world, [colour]: world[colour].map((robot) => ({ ...robot, role: roles[robot.id] })) };
  }

  #getRow(colour, id) {
    const name = `${colour} ${id}`;
    if (!this.#rows.has(name)) {
      const button = createElement("button", { className: colour, textContent: name });
      button.onclick = () => {
        if (this.selected?.colour === colour && this.selected.id === id) this.selected = null;
        else this.#selectRobot(colour, id);
        this.#scheduleRedraw();
      };
      this.#rows.set(name, createElement("tr", {}, createElement("td", {}, button), createElement("td"), createElement("td"), createElement("td")));
      getElement("robot-rows").replaceChildren(...[...this.#rows.keys()].sort().map((key) => this.#rows.get(key)));
    }
    return this.#rows.get(name);
  }

  #renderRobots(world) {
    const visibleRobots = COLOURS.flatMap((colour) => world[colour].map(({ id }) => ({ colour, id })));
    for (const { colour, id, link, lost_frames, loop_us, battery_mv } of this.reports.length ? this.reports : visibleRobots) {
      const row = this.#getRow(colour, id);
      const metrics = [
        lost_frames && `${lost_frames} lost`,
        loop_us && `${(loop_us / 1000).toFixed(1)} ms`,
        battery_mv && `${(battery_mv / 1000).toFixed(1)} V`,
      ];
      row.ariaSelected = this.selected?.colour === colour && this.selected.id === id;
      row.cells[1].textContent = world[colour].find((robot) => robot.id === id)?.role ?? "";
      row.cells[2].textContent = link ?? "";
      row.cells[2].classList.toggle("fault", !!link && !["ok", "halted", "benched", "not in this kick"].includes(link));
      row.cells[3].textContent = metrics.filter(Boolean).join(" · ");
    }
  }

  #renderFormations(formations) {
    const values = formations.map(({ value }) => value);
    const [minValue, maxValue] = [Math.min(...values), Math.max(...values)];
    getElement("formations").hidden = !formations.length;
    getElement("formation-bars").replaceChildren(
      ...formations.map(({ name, value }) =>
        createElement("div", { className: "formation" }, name, createElement("meter", { max: maxValue - minValue || 1, value: value - minValue }), `${value - minValue}`),
      ),
    );
  }
}
