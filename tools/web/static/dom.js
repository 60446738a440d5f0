// Text from files and packets only ever goes into textContent.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function showNotice(text) {
  Object.assign(getElement("notice"), { textContent: text, hidden: !text });
}

// Clears a canvas at the screen's own resolution. The context then works in CSS pixels.
export function resetCanvas(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

export const formatTime = (timeS) =>
  `${Math.floor(timeS / 60)}:${(timeS % 60).toFixed(1).padStart(4, "0")}`;
