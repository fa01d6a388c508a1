/* The daemon's load and health, from /metrics. */
import {get, poll} from "./daemon.js";
import {byId, show} from "./dom.js";
import {count, number} from "./numbers.js";
import {place} from "./place.js";
import {noteTime, noteTrouble} from "./status.js";

const PATIENCE_MILLISECONDS = 5000;
const STORAGE_FAILS = {label: "storage is failing", text: "The daemon cannot store its sessions."};

let earlier = null;

function troubleIn({status}) {
  if (status === 401)
    return {label: "token refused", text: "The daemon's token has changed.", needsToken: true};
  return {label: "no answer", text: "No answer from the daemon."};
}

function showRate(metrics) {
  const now = {
    start: metrics.process_start_time_seconds,
    trials: metrics.matlunch_trial_duration_seconds_count,
    at: performance.now() / 1000,
  };
  const isSameRun = now.start === earlier?.start && now.trials >= earlier.trials;
  show("rate", isSameRun ? number((now.trials - earlier.trials) / (now.at - earlier.at), 3) : "–");
  earlier = now;
}

function showMonitors(metrics) {
  const [learning, normal, alarm] =
    ["learning", "normal", "alarm"].map(state => metrics[`matlunch_monitors{state="${state}"}`]);
  show("alarm-count", count(alarm));
  byId("alarm-count").className = alarm > 0 ? "state alarm" : "state";
  byId("filter").hidden = learning + normal + alarm === 0 && !place().state;
}

async function refresh() {
  const response = await get("metrics", null, PATIENCE_MILLISECONDS);
  if (response.status !== 200) {
    noteTrouble({...troubleIn(response), isCutOff: true});
    return;
  }
  const samples = [...response.body.matchAll(/^([^#\s]+) (\S+)$/gm)];
  const metrics = Object.fromEntries(samples.map(([, name, value]) => [name, Number(value)]));
  show("queued", count(metrics.matlunch_queued_requests));
  show("connections", count(metrics.matlunch_connections));
  show("loaded", count(metrics.matlunch_sessions));
  show("resident", `${number(metrics.process_resident_memory_bytes / 2 ** 20, 3)} MiB`);
  showRate(metrics);
  showMonitors(metrics);
  noteTime("load", Date.now());
  noteTrouble(metrics.matlunch_storage_healthy === 1 ? null : STORAGE_FAILS);
}

export const watchHeader = () => poll(refresh);
