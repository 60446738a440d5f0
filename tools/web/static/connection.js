// The WebSocket connection to the host.

import { getElement } from "./dom.js";

const HEARTBEAT_TIMEOUT_MS = 1500;
const RETRY_MS = 1000;

const listeners = new Map();
const pendingRequests = new Map();
let socket;
let lastRequestId = 0;
let heartbeatAtMs = performance.now();

export function subscribe(type, listener) {
  listeners.set(type, listener);
}

function sendMessage(message) {
  const isOpen = socket.readyState === WebSocket.OPEN;
  if (isOpen) socket.send(JSON.stringify(message));
  return isOpen;
}

// A command is never queued: a late Start could move a robot in someone's hand.
export const sendCommand = (name, payload) =>
  (name === "halt" || getElement("lost").hidden) && sendMessage({ command: name, payload });

export function sendRequest(name, payload) {
  return new Promise((resolve, reject) => {
    if (sendMessage({ request: name, payload, id: ++lastRequestId })) pendingRequests.set(lastRequestId, { resolve, reject });
    else reject(new Error("There is no connection."));
  });
}

function handleMessage({ data }) {
  const { type, payload, id, error } = JSON.parse(data);
  if (type === "heartbeat") {
    heartbeatAtMs = performance.now();
  } else if (type === "response") {
    if (error) pendingRequests.get(id)?.reject(new Error(error));
    else pendingRequests.get(id)?.resolve(payload);
    pendingRequests.delete(id);
  } else {
    listeners.get(type)?.(payload);
  }
}

export function openConnection(isReconnect = false) {
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onmessage = handleMessage;
  // A different process may be serving this address by now.
  socket.onopen = () => isReconnect && location.reload();
  socket.onclose = () => {
    heartbeatAtMs = -Infinity;
    setTimeout(openConnection, RETRY_MS, true);
  };
}

setInterval(() => {
  const isLost = performance.now() - heartbeatAtMs > HEARTBEAT_TIMEOUT_MS;
  getElement("lost").hidden = !isLost;
  document.title = isLost ? "CONNECTION LOST" : "Fieldside";
}, 100);
