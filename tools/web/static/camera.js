// The camera's image, with its detections and rejected candidates. Clicks set corners and sample colours.

import { getElement } from "./dom.js";
import { sendCommand, subscribe } from "./connection.js";

const CORNERS = ["(-x, +y), usually top left", "(+x, +y)", "(+x, -y)", "(-x, -y)"];

let clickMode = null;
let clicks = [];
let latestFrame = null;

function drawLabel(context, text, x, y) {
  context.strokeStyle = "black";
  context.setLineDash([]);
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

async function receiveFrame(frame) {
  const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${frame.jpeg}` });
  await image.decode();
  latestFrame = { ...frame, image };
  drawCameraImage();
}

// Also called after each click, because a still or an ended video sends no more frames.
function drawCameraImage() {
  const { image, width, height, outline, annotations, note } = latestFrame;
  const canvas = Object.assign(getElement("camera-image"), { width, height });
  const [context, scale] = [canvas.getContext("2d"), width / 640];
  document.body.classList.add("has-camera");
  getElement("camera").hidden = false;
  context.drawImage(image, 0, 0, width, height);
  context.font = `${12 * scale}px system-ui`;
  context.lineWidth = 1.5 * scale;
  context.strokeStyle = context.fillStyle = "white";
  context.beginPath();
  for (const point of clickMode === "corners" ? clicks : outline) context.lineTo(...point);
  context.closePath();
  context.stroke();
  for (const { x, y, text, is_found } of annotations) {
    context.strokeStyle = context.fillStyle = is_found ? "white" : "#ffc9a3";
    context.setLineDash(is_found ? [] : [3 * scale, 3 * scale]);
    context.beginPath();
    context.arc(x, y, 12 * scale, 0, 2 * Math.PI);
    context.stroke();
    drawLabel(context, `${is_found ? "" : "× "}${text}`, x + 15 * scale, y + 4 * scale);
  }
  const prompt = clickMode === "corners" ? `Click the field's corner at ${CORNERS[clicks.length]}.` : `Click on the ${clickMode} colour.`;
  getElement("camera-note").textContent = clickMode ? prompt : note;
}

function setClickMode(mode) {
  [clickMode, clicks] = [mode, []];
  for (const button of document.querySelectorAll("[data-click]")) button.ariaPressed = button.dataset.click === mode;
  drawCameraImage();
}

export function startCamera() {
  subscribe("camera", receiveFrame);
  for (const button of document.querySelectorAll("[data-click]")) {
    button.onclick = () => setClickMode(clickMode === button.dataset.click ? null : button.dataset.click);
  }
  getElement("camera-image").onclick = ({ offsetX, offsetY, target }) => {
    if (!clickMode) return;
    clicks.push([offsetX, offsetY].map((offset) => (offset * target.width) / target.clientWidth));
    if (clickMode === "corners" && clicks.length < CORNERS.length) return drawCameraImage();
    sendCommand(clickMode === "corners" ? "corners" : `sample_${clickMode}`, clicks);
    setClickMode(null);
  };
}
