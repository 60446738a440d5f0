// Play, pause, step and scrub, over frames that may have to be fetched.

import { getElement, showNotice } from "./dom.js";

const TRAIL_FRAMES = 30;

export class Playback {
  frame = 0;
  #timesS = [];
  #startedAt = null;

  constructor(matchView) {
    this.matchView = matchView;
    getElement("play").onclick = () => this.#togglePlayback();
    getElement("back").onclick = () => this.#stepFrames(-1);
    getElement("forward").onclick = () => this.#stepFrames(1);
    getElement("scrub").oninput = ({ target }) => this.#stepFrames(target.valueAsNumber - this.frame);
    addEventListener("keydown", (event) => {
      const action = { Space: () => this.#togglePlayback(), ArrowLeft: () => this.#stepFrames(-1), ArrowRight: () => this.#stepFrames(1) }[event.code];
      if (!action || getElement("transport").hidden || event.target.matches("aside input")) return;
      event.preventDefault();
      document.activeElement.blur();
      action();
    });
  }

  // `fetchWorlds(first, last)` gives those frames, both included.
  loadFrames(timesS, fetchWorlds) {
    Object.assign(this, { fetchWorlds, frame: 0 });
    this.#timesS = timesS;
    getElement("scrub").max = timesS.length - 1;
    getElement("transport").hidden = false;
    this.seek(0);
  }

  unloadFrames() {
    this.pause();
    getElement("transport").hidden = true;
  }

  async seek(targetFrame) {
    const frame = (this.frame = Math.min(Math.max(targetFrame, 0), this.#timesS.length - 1));
    getElement("scrub").value = frame;
    try {
      const worlds = await this.fetchWorlds(Math.max(frame - TRAIL_FRAMES, 0), frame);
      if (frame === this.frame && !getElement("transport").hidden) this.matchView.showWorlds(worlds, worlds.at(-1).state.toUpperCase());
    } catch (error) {
      showNotice(error.message);
    }
  }

  play(frame = this.frame) {
    this.frame = frame === this.#timesS.length - 1 ? 0 : frame;
    const startedAt = (this.#startedAt = { ms: performance.now(), timeS: this.#timesS[this.frame] });
    getElement("play").textContent = "Pause";
    const advanceFrame = () => {
      if (this.#startedAt !== startedAt) return;
      const nowS = startedAt.timeS + (performance.now() - startedAt.ms) / 1000;
      let frame = this.frame;
      while (this.#timesS[frame + 1] <= nowS) frame++;
      if (frame !== this.frame) this.seek(frame);
      if (frame === this.#timesS.length - 1) this.pause();
      else requestAnimationFrame(advanceFrame);
    };
    advanceFrame();
  }

  pause() {
    this.#startedAt = null;
    getElement("play").textContent = "Play";
  }

  #togglePlayback() {
    if (this.#startedAt) this.pause();
    else this.play();
  }

  #stepFrames(frames) {
    this.pause();
    this.seek(this.frame + frames);
  }
}
