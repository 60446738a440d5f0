// Draws the pitch. The context works in metres, with y upwards.

import { resetCanvas } from "./dom.js";

export const COLOURS = ["blue", "yellow"];
const TEAM_COLOURS = { blue: "#3d8bff", yellow: "#ffd640" };
const BALL = "#ff8a3c";
const TURF = [29, 42, 51];
const LOW_POTENTIAL = [11, 15, 46];
const HIGH_POTENTIAL = [138, 154, 160];
const JUMP_M = 0.15;
export const HANDLE_RADII = 2.2;

function tracePolyline(context, points, isClosed = false) {
  context.beginPath();
  for (const point of points) context.lineTo(...point);
  if (isClosed) context.closePath();
}

function traceCircle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function getPitchOutline({ length_m, width_m, corner_m: cornerM }) {
  const [end, side] = [length_m / 2, width_m / 2];
  const half = [[end - cornerM, side], [end, side - cornerM], [end, cornerM - side], [end - cornerM, -side]];
  return [...half, ...half.map(([x, y]) => [-x, -y])];
}

function drawLines(context, pitch, world, metresPerPx) {
  const end = pitch.length_m / 2;
  context.lineWidth = 1.5 * metresPerPx;
  context.strokeStyle = "#7f93a1";
  tracePolyline(context, getPitchOutline(pitch), true);
  context.stroke();
  tracePolyline(context, [[0, pitch.width_m / 2], [0, -pitch.width_m / 2]]);
  context.stroke();
  traceCircle(context, 0, 0, 0.15 * pitch.width_m);
  context.stroke();
  for (const sign of [1, -1]) {
    context.strokeRect(sign * end, -pitch.area_width_m / 2, -sign * pitch.area_depth_m, pitch.area_width_m);
    context.fillStyle = `${TEAM_COLOURS[sign > 0 === world.blue_attacks_plus_x ? "yellow" : "blue"]}70`;
    context.fillRect(sign * end, -pitch.goal_width_m / 2, sign * pitch.goal_depth_m, pitch.goal_width_m);
  }
}

// Only lightness changes, so the map is legible with any colour vision.
function drawHeatMap(context, pitch, { cells, columns }) {
  const image = new ImageData(columns, cells.length / columns);
  cells.forEach(([potential], index) => {
    const fraction = Math.min(Math.abs(potential) / 800, 1);
    const shade = TURF.map((level, channel) => level + fraction * ((potential > 0 ? HIGH_POTENTIAL : LOW_POTENTIAL)[channel] - level));
    image.data.set([...shade, 255], 4 * index);
  });
  const offscreen = new OffscreenCanvas(image.width, image.height);
  offscreen.getContext("2d").putImageData(image, 0, 0);
  context.save();
  context.clip();
  context.imageSmoothingQuality = "high";
  context.drawImage(offscreen, -pitch.length_m / 2, -pitch.width_m / 2, pitch.length_m, pitch.width_m);
  context.restore();
}

function drawArrows(context, pitch, { cells, columns }, metresPerPx) {
  const [cell, rows] = [pitch.length_m / columns, cells.length / columns];
  context.strokeStyle = "#ffffff80";
  context.lineWidth = 1.1 * metresPerPx;
  cells.forEach(([, degrees, speed, spin], index) => {
    context.save();
    context.translate(
      ((index % columns) + 0.5) * cell - pitch.length_m / 2,
      ((Math.floor(index / columns) + 0.5) / rows - 0.5) * pitch.width_m,
    );
    context.rotate((degrees * Math.PI) / 180);
    const [halfLength, headLength] = [(0.3 * cell * speed) / 100, 0.12 * cell * Math.sign(speed)];
    if (spin) traceCircle(context, 0, 0, 0.2 * cell);
    else tracePolyline(context, [[-halfLength, 0], [halfLength, 0], [halfLength - headLength, headLength * 0.7], [halfLength, 0], [halfLength - headLength, -headLength * 0.7]]);
    context.stroke();
    context.restore();
  });
}

function drawTrail(context, positions, colour, metresPerPx) {
  context.strokeStyle = colour;
  context.lineWidth = 2.5 * metresPerPx;
  positions.forEach((position, index) => {
    const previous = positions[index - 1];
    if (!position || !previous || Math.hypot(position.x_m - previous.x_m, position.y_m - previous.y_m) > JUMP_M) return;
    context.globalAlpha = (0.7 * index) / positions.length;
    tracePolyline(context, [[previous.x_m, previous.y_m], [position.x_m, position.y_m]]);
    context.stroke();
  });
  context.globalAlpha = 1;
}

function drawRobot(context, robot, colour, spec, { isSelected, hasHandle }, metresPerPx) {
  const radius = spec.size_m / 2;
  context.save();
  context.translate(robot.x_m, robot.y_m);
  context.save();
  context.rotate(robot.heading_rad);
  context.beginPath();
  context.roundRect(-radius, -radius, 2 * radius, 2 * radius, radius * (spec.shape === "round" ? 1 : 0.15));
  context.fillStyle = TEAM_COLOURS[colour];
  context.fill();
  context.strokeStyle = "white";
  context.lineWidth = 3 * metresPerPx;
  if (isSelected) context.stroke();
  if (hasHandle) traceCircle(context, HANDLE_RADII * radius, 0, 4 * metresPerPx);
  else tracePolyline(context, [[1.1 * radius, -0.35 * radius], [1.45 * radius, 0], [1.1 * radius, 0.35 * radius]]);
  context.fill();
  context.restore();
  context.scale(metresPerPx, -metresPerPx);
  context.font = `700 ${(1.05 * radius) / metresPerPx}px system-ui`;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillStyle = colour === "blue" ? "white" : "black";
  context.fillText(`${robot.id}${(robot.role ?? "").slice(0, 1).toUpperCase()}`, 0, 1);
  context.restore();
}

// Draws the last of `worlds`, with trails through the rest. Returns a pointer-to-metres converter.
export function drawPitch(canvas, setup, worlds, { field, selected, driven, hasHandles }) {
  const { context, width, height } = resetCanvas(canvas);
  const { pitch } = setup;
  const world = worlds.at(-1);
  const metresPerPx = Math.max((pitch.length_m + 2 * pitch.goal_depth_m + 0.02) / width, (pitch.width_m + 0.02) / height);
  context.translate(width / 2, height / 2);
  context.scale(1 / metresPerPx, -1 / metresPerPx);
  tracePolyline(context, getPitchOutline(pitch), true);
  context.fillStyle = `rgb(${TURF})`;
  context.fill();
  if (field?.cells.length) {
    drawHeatMap(context, pitch, field);
    drawArrows(context, pitch, field, metresPerPx);
  }
  drawLines(context, pitch, world, metresPerPx);
  for (const colour of COLOURS) {
    for (const robot of world[colour]) {
      drawTrail(context, worlds.map((pastWorld) => pastWorld[colour].find(({ id }) => id === robot.id)), TEAM_COLOURS[colour], metresPerPx);
      if (driven?.colour === colour && driven.id === robot.id) {
        traceCircle(context, robot.x_m, robot.y_m, setup.robot.size_m);
        context.stroke();
      }
      const isSelected = selected?.colour === colour && selected.id === robot.id;
      drawRobot(context, robot, colour, setup.robot, { isSelected, hasHandle: hasHandles }, metresPerPx);
    }
  }
  drawTrail(context, worlds.map(({ ball }) => ball), BALL, metresPerPx);
  if (world.ball) {
    traceCircle(context, world.ball.x_m, world.ball.y_m, setup.ball.diameter_m / 2);
    context.fillStyle = BALL;
    context.strokeStyle = "white";
    context.lineWidth = 1.5 * metresPerPx;
    context.fill();
    context.stroke();
  }
  return ({ offsetX, offsetY }) => ({ x: (offsetX - width / 2) * metresPerPx, y: (height / 2 - offsetY) * metresPerPx, metresPerPx });
}
