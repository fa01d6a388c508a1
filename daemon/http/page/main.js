/* The header, which reads /metrics, and the start of the rest. */
import {byId, count, get, number, poll, show} from "./common.js";
import {watchList} from "./list.js";
import {watchChosenSession} from "./session.js";

let earlier = null;

function showLink(text, isWell) {
  show("link", text);
  byId("link").classList.toggle("well", isWell);
}

async function readMetrics() {
  try {
    const response = await get("metrics", AbortSignal.timeout(5000));
    if (!response.ok) return null;
    const samples = (await response.text()).matchAll(/^(\w+) (\S+)$/gm);
    return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
  } catch {
    return null;
  }
}

async function refreshHeader() {
  const metrics = await readMetrics();
  if (!metrics) {
    showLink("no answer from the daemon; these figures are old", false);
    return;
  }
  const isWell = metrics.matlunch_storage_healthy === 1;
  showLink(isWell ? "live" : "storage is failing", isWell);
  show("queued", count(metrics.matlunch_queued_requests));
  show("connections", count(metrics.matlunch_connections));
  show("loaded", count(metrics.matlunch_sessions));
  show("resident", `${number(metrics.process_resident_memory_bytes / 2 ** 20, 3)} MiB`);

  const now = {trials: metrics.matlunch_trial_duration_seconds_count, at: performance.now() / 1000};
  if (earlier && now.trials >= earlier.trials)
    show("rate", number((now.trials - earlier.trials) / (now.at - earlier.at), 3));
  earlier = now;
}

poll(refreshHeader);
watchList();
watchChosenSession();
