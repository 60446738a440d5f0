// The replay view. Frames come in blocks, as they are needed.

import { getElement, createElement, formatTime } from "./dom.js";
import { sendRequest } from "./connection.js";
import { Playback } from "./playback.js";

const BLOCK_FRAMES = 100;
const MAX_CACHED_BLOCKS = 60;
const GOAL_LEAD_S = 3;

const blocks = new Map();
let lastRequest = Promise.resolve();

// Requests are sequential, so that fast scrubbing cannot overload the host.
function fetchBlock(blockIndex, isNeeded) {
  if (!blocks.has(blockIndex)) {
    if (blocks.size >= MAX_CACHED_BLOCKS) blocks.delete(blocks.keys().next().value);
    const response = lastRequest.then(() => {
      if (isNeeded(blockIndex)) return sendRequest("frames", { first: blockIndex * BLOCK_FRAMES, count: BLOCK_FRAMES });
      blocks.delete(blockIndex);
      return [];
    });
    lastRequest = response.catch(() => blocks.delete(blockIndex));
    blocks.set(blockIndex, response);
  }
  return blocks.get(blockIndex);
}

export function startReplay(matchView, { times_s, goals }) {
  const playback = new Playback(matchView);
  const getBlockIndex = (frame) => Math.floor(frame / BLOCK_FRAMES);
  const isNear = (blockIndex) => Math.abs(blockIndex - getBlockIndex(playback.frame)) <= 1;
  playback.loadFrames(times_s, async (first, last) => {
    const needed = [...new Set([first, last].map(getBlockIndex))].map((blockIndex) => fetchBlock(blockIndex, isNear));
    fetchBlock(getBlockIndex(last) + 1, isNear);
    const offset = getBlockIndex(first) * BLOCK_FRAMES;
    return (await Promise.all(needed)).flat().slice(first - offset, last - offset + 1);
  });
  getElement("goals").hidden = !goals.length;
  for (const [frame, colour] of goals) {
    const onclick = () => playback.play(times_s.findIndex((timeS) => timeS >= times_s[frame] - GOAL_LEAD_S));
    getElement("goal-list").append(createElement("button", { textContent: `${formatTime(times_s[frame])} ${colour}`, onclick }));
  }
}
