// The sandbox view: a scene to drag, and a slider for each gain.

import { getElement, createElement, showNotice } from "./dom.js";
import { sendRequest, subscribe } from "./connection.js";
import { COLOURS, HANDLE_RADII } from "./pitch_renderer.js";
import { PlacementEditor } from "./placements.js";
import { Playback } from "./playback.js";

const clamp = (value, limit) => Math.min(Math.max(value, -limit), limit);

function addSliders(matchView, gains) {
  for (const [name, value, min, maxValue] of gains) {
    const output = createElement("output", { textContent: value });
    const max = Math.min(maxValue, Math.max(4 * value, Math.round(maxValue / 8)));
    const slider = createElement("input", { type: "range", name, min, max });
    slider.value = value;
    slider.oninput = () => {
      output.textContent = matchView.gains[name] = slider.valueAsNumber;
      matchView.refreshField();
    };
    getElement("sliders").append(createElement("label", { className: "gain" }, name, output, slider));
  }
  getElement("gain-filter").oninput = ({ target }) => {
    const query = target.value.trim().toLowerCase();
    for (const label of getElement("sliders").children) label.hidden = !label.firstChild.data.includes(query);
  };
}

// Shows the gains last saved by any page, except where this page has an unsaved edit.
function showSavedGains(matchView, gains) {
  for (const slider of getElement("sliders").querySelectorAll("input")) {
    const value = gains[slider.name];
    if (matchView.gains[slider.name] === value) delete matchView.gains[slider.name];
    if (slider.name in matchView.gains) continue;
    slider.max = Math.max(slider.max, value);
    slider.value = slider.previousSibling.textContent = value;
  }
  matchView.refreshField();
}

// Returns the handler of pointer positions for a drag that starts at `event`, if it hits anything.
function createDragHandler(matchView, scene, event, isBallFixed) {
  const { pitch, robot: spec, ball } = matchView.hello.setup;
  const { x, y, metresPerPx } = matchView.toMetres(event);
  const isNear = (pointX, pointY, radius) => Math.hypot(pointX - x, pointY - y) < Math.max(radius, 12 * metresPerPx);
  const createMoveHandler = (object, margin) => (to) => {
    object.x_m = clamp(to.x, pitch.length_m / 2 - margin);
    object.y_m = clamp(to.y, pitch.width_m / 2 - margin);
  };
  if (!isBallFixed && isNear(scene.ball.x_m, scene.ball.y_m, ball.diameter_m)) return createMoveHandler(scene.ball, ball.diameter_m / 2);
  const hit = matchView.findRobotAt(event);
  if (hit) return createMoveHandler(hit.robot, spec.size_m / 2);
  const handleDistance = (HANDLE_RADII * spec.size_m) / 2;
  const rotatedRobot = COLOURS.flatMap((colour) => scene[colour]).find((robot) =>
    isNear(robot.x_m + handleDistance * Math.cos(robot.heading_rad), robot.y_m + handleDistance * Math.sin(robot.heading_rad), 0),
  );
  return rotatedRobot && ((to) => (rotatedRobot.heading_rad = Math.atan2(to.y - rotatedRobot.y_m, to.x - rotatedRobot.x_m)));
}

export function startSandbox(matchView, { world: scene, gains, file, restarts }) {
  const [playback, canvas] = [new Playback(matchView), getElement("pitch")];
  const buildPayload = () => ({ world: scene, gains: matchView.gains, name: getElement("file").value });
  const showEditor = () => {
    playback.unloadFrames();
    matchView.hasHandles = true;
    matchView.showsFields = !placements.world;
    matchView.showWorlds([placements.world ?? scene], placements.world?.title ?? "EDITING");
    placements.checkLegality();
  };
  const placements = new PlacementEditor(restarts, scene, showEditor);
  for (const colour of COLOURS) for (const robot of scene[colour]) robot.role = "";
  getElement("sandbox").hidden = getElement("gains").hidden = false;
  getElement("file").value = file;
  matchView.selected = { colour: "blue", id: Math.min(1, scene.blue.length - 1) };
  addSliders(matchView, gains);
  subscribe("saved", (saved) => {
    if (getElement("file").value === file) getElement("file").value = file = saved.file;
    showSavedGains(matchView, saved.gains);
  });
  showEditor();

  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    drag = matchView.hasHandles && createDragHandler(matchView, placements.world ?? scene, event, !!placements.world);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.onpointerup = canvas.onpointercancel = () => (drag = null);
  canvas.onpointermove = (event) => {
    if (!drag) return;
    drag(matchView.toMetres(event));
    showEditor();
  };

  const bindRequest = (id, name, onResponse) => {
    getElement(id).onclick = () => sendRequest(name, buildPayload()).then(onResponse, ({ message }) => showNotice(message));
  };
  getElement("edit").onclick = showEditor;
  bindRequest("save-team", "save_team", showNotice);
  bindRequest("save-scene", "save_scene", showNotice);
  bindRequest("run", "run", (worlds) => {
    matchView.hasHandles = false;
    playback.loadFrames(worlds.map(({ time_s }) => time_s), (first, last) => worlds.slice(first, last + 1));
    playback.play();
  });
}
