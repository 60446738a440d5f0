// The live view: the operator's controls, and the learning curve.

import { createElement, getElement, resetCanvas, showNotice } from "./dom.js";
import { sendCommand, subscribe } from "./connection.js";
import { showHumanSides } from "./human.js";
import { showRoster } from "./substitution.js";

const TRAIL_FRAMES = 30;
const LINE_STYLES = [["#56b4e9", []], ["#e69f00", [7, 4]], ["#eef3f7", [2, 3]], ["#cc79a7", [10, 3, 2, 3]], ["#00b386", [4, 6]]];

function drawCurve({ unit, curves }) {
  getElement("learning").hidden = false;
  const { context, width, height } = resetCanvas(getElement("curve"));
  const points = curves.flatMap(({ points }) => points);
  const maxX = Math.max(1, ...points.map(([x]) => x));
  const [minY, maxY] = [Math.floor(Math.min(0, ...points.map(([, y]) => y))), Math.ceil(Math.max(1, ...points.map(([, y]) => y)))];
  const plotBottom = height - 22 - 16 * Math.ceil(curves.length / 3);
  const toPixels = (x, y) => [24 + (x / maxX) * (width - 28), 8 + ((maxY - y) / (maxY - minY)) * (plotBottom - 8)];
  context.font = "12px system-ui";
  context.fillStyle = "#9fb0bd";
  for (const y of new Set([minY, 0, maxY])) {
    context.fillText(y, 0, toPixels(0, y)[1] + 4);
    context.fillRect(...toPixels(0, y), width, y ? 0.3 : 1);
  }
  const axisLabel = `${maxX} ${unit}`;
  context.fillText(axisLabel, width - context.measureText(axisLabel).width, plotBottom + 15);
  context.lineWidth = 2;
  curves.forEach(({ name, points }, index) => {
    const [colour, dashes] = LINE_STYLES[index % LINE_STYLES.length];
    const [legendX, legendY] = [((index % 3) * width) / 3, plotBottom + 30 + 16 * Math.floor(index / 3)];
    context.strokeStyle = colour;
    context.setLineDash(dashes);
    context.beginPath();
    for (const point of points) context.lineTo(...toPixels(...point));
    context.moveTo(legendX, legendY - 4);
    context.lineTo(legendX + 24, legendY - 4);
    context.stroke();
    context.fillText(name, legendX + 28, legendY, width / 3 - 32);
  });
}

// A screen reader announces every replacement, so unchanged alerts are left as they are.
function showAlerts(alerts) {
  const list = getElement("alerts");
  list.hidden = !alerts.length;
  if (list.textContent !== alerts.join("")) list.replaceChildren(...alerts.map((textContent) => createElement("div", { textContent })));
}

export function startLive(matchView, { commands }) {
  getElement("controls").hidden = !commands.length;
  for (const button of document.querySelectorAll("[data-command]")) {
    button.hidden = !commands.includes(button.dataset.command);
    button.onclick = () => sendCommand(button.dataset.command);
  }
  getElement("halt").onpointerdown = () => sendCommand("halt");
  // The space bar must never also press a focused Start button.
  for (const type of ["keydown", "keyup"]) {
    addEventListener(type, (event) => {
      if (event.code !== "Space") return;
      event.preventDefault();
      sendCommand("halt");
    }, true);
  }
  subscribe("state", ({ world, status, robots, humans = [], roster = [], is_stoppage, alerts = [] }) => {
    matchView.driven = showHumanSides(humans);
    matchView.showWorlds([...matchView.worlds.slice(-TRAIL_FRAMES), world], status, robots);
    showRoster(roster, is_stoppage);
    showAlerts(alerts);
  });
  subscribe("notice", showNotice);
  subscribe("curve", drawCurve);
}
