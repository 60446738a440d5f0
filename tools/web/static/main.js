import { startCamera } from "./camera.js";
import { openConnection, subscribe } from "./connection.js";
import { startLive } from "./live.js";
import { startReplay } from "./replay.js";
import { startSandbox } from "./sandbox.js";
import { MatchView } from "./match_view.js";

const matchView = new MatchView();

subscribe("hello", (hello) => {
  const isFirst = !matchView.hello;
  matchView.applyHello(hello);
  if (!isFirst) return;
  document.body.classList.add(hello.view);
  ({ live: startLive, replay: startReplay, sandbox: startSandbox })[hello.view](matchView, hello);
});
startCamera();
openConnection();
