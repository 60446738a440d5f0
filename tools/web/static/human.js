// The team `human`: sends the keys or gamepad that drive a robot. The host stops it if they cease.

import { getElement, createElement } from "./dom.js";
import { sendCommand } from "./connection.js";
import { COLOURS } from "./pitch_renderer.js";

const REPEAT_MS = 50;
const STICK_DEAD_ZONE = 0.15;
const SLOW_FORWARD = 0.5;
const SLOW_TURN = 0.3;
const KEY_CONTROLS = {
  ArrowUp: "forward", KeyW: "forward", ArrowDown: "back", KeyS: "back",
  ArrowLeft: "left", KeyA: "left", ArrowRight: "right", KeyD: "right",
  ShiftLeft: "fast", ShiftRight: "fast", KeyK: "kick",
};

const heldKeys = new Set();
let selection = null;
let wasActive = false;
let wasSwitchPressed = false;

const isHeld = (control) => heldKeys.values().some((code) => KEY_CONTROLS[code] === control);
const readAxis = (value = 0) => (Math.abs(value) > STICK_DEAD_ZONE ? -value : 0);
const clampAxis = (value) => Math.min(Math.max(value, -1), 1);

function readInput(gamepad) {
  const isPressed = (index) => !!gamepad?.buttons[index]?.pressed;
  const isFast = isHeld("fast") || isPressed(7);
  return {
    forward: clampAxis(isHeld("forward") - isHeld("back") + readAxis(gamepad?.axes[1])) * (isFast ? 1 : SLOW_FORWARD),
    turn: clampAxis(isHeld("left") - isHeld("right") + readAxis(gamepad?.axes[0])) * (isFast ? 1 : SLOW_TURN),
    kick: isHeld("kick") || isPressed(0),
  };
}

function selectRobot(side, id) {
  if (id >= side.robot_count) return;
  selection = { ...side, id };
  sendCommand("drive", selection);
}

// An idle page sends nothing, so that it cannot override another page's input.
function sendInput() {
  const gamepad = !document.hidden && document.hasFocus() ? navigator.getGamepads?.().find(Boolean) : null;
  const isSwitchPressed = !!gamepad?.buttons[5]?.pressed;
  if (isSwitchPressed && !wasSwitchPressed) selectRobot(selection, (selection.id + 1) % selection.robot_count);
  wasSwitchPressed = isSwitchPressed;
  const input = readInput(gamepad);
  const isActive = Object.values(input).some(Boolean);
  if (isActive || wasActive) sendCommand("drive", { ...selection, ...input });
  wasActive = isActive;
}

// A page without the focus receives no keyup.
function releaseKeys() {
  heldKeys.clear();
  sendInput();
}

function handleKey(event) {
  if (event.metaKey || event.ctrlKey || event.altKey) return releaseKeys();
  if (event.type === "keyup") heldKeys.delete(event.code);
  else if (event.target.matches("input")) return;
  else if (/^Digit\d$/.test(event.code)) selectRobot(selection, Number(event.code.at(-1)));
  else if (event.code in KEY_CONTROLS) {
    event.preventDefault();
    heldKeys.add(event.code);
  }
  sendInput();
}

function startInput(sides) {
  selection = sides[0];
  getElement("human").hidden = false;
  for (const side of sides) {
    for (let id = 0; id < side.robot_count; id++) {
      const textContent = `Drive ${sides.length > 1 ? `${COLOURS[side.colour]} ` : ""}${id}`;
      const button = createElement("button", { textContent, name: `${side.colour} ${id}`, onclick: () => selectRobot(side, id) });
      getElement("human-robots").append(button);
    }
  }
  addEventListener("keydown", handleKey);
  addEventListener("keyup", handleKey);
  addEventListener("blur", releaseKeys);
  document.addEventListener("visibilitychange", releaseKeys);
  setInterval(sendInput, REPEAT_MS);
}

// `sides` are the host's human sides. Returns the robot that this page drives, if any.
export function showHumanSides(sides) {
  if (!sides.length) return null;
  if (!selection) startInput(sides);
  const { colour, id } = sides.find((side) => side.colour === selection.colour);
  for (const button of getElement("human-robots").children) button.ariaPressed = button.name === `${colour} ${id}`;
  return { colour: COLOURS[colour], id };
}
