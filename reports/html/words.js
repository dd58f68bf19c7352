// Puts figures, times and names into words, as the text report does.
import { report } from "./data.js";
import { el } from "./dom.js";

const CAUSE_WORDS = {
  cpu: "CPU", gc: "garbage collection", file_io: "file I/O", network_io: "network I/O", pipe_io: "pipe I/O", dns: "DNS",
  cpu_starved: "waiting for a core", runqueue: "waiting for a core", wait: "waiting",
};

const HALF_A_DAY_MS = 12 * 3600000;

export const clock = { utc: false };

export function causeText(cause) {
  return CAUSE_WORDS[cause] ?? cause.replaceAll("_", " ");
}

export function durationText(ms) {
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (ms === undefined) {
    return "–";
  } else if (ms < 999.5) {
    return `${ms < 99.5 ? Number(ms.toPrecision(2)) : Math.round(ms)} ms`;
  } else if (ms < 59950) {
    return `${(ms / 1000).toFixed(1)} s`;
  } else if (seconds < 3600) {
    return `${minutes} min ${seconds % 60} s`;
  }
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function countText(count, noun) {
  return count.toLocaleString("en") + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
}

export function percentText(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;
}

export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function zoneOffset(time) {
  return clock.utc ? 0 : -60000 * new Date(report.epoch + time).getTimezoneOffset();
}

export function zoneText() {
  const minutes = zoneOffset(report.start) / 60000;
  const size = Math.abs(minutes);
  const hours = `${Math.floor(size / 60)}${size % 60 ? `:${size % 60}` : ""}`;
  return minutes ? `UTC${minutes < 0 ? "−" : "+"}${hours}` : "UTC";
}

// The wall-clock time, down to the unit `last`. A long report needs the date too.
export function timeText(time, last = "millisecond", first = report.duration > HALF_A_DAY_MS ? "month" : "hour") {
  const text = new Date(Math.round(report.epoch + time) + zoneOffset(time)).toISOString().replace("T", " ");
  return text.slice({ year: 0, month: 5, hour: 11 }[first], { minute: 16, second: 19, millisecond: 23 }[last]);
}

export function processText({ name, pid, host }) {
  return `${name}, pid ${pid}${report.hosts.length > 1 && host ? ` on ${host}` : ""}`;
}

export function loopText({ process, tid, thread, role }) {
  const inThread = tid === process.pid ? "" : `, thread ${[thread, tid].filter(Boolean).join(" ")}`;
  return processText(process) + inThread + (role === "worker" ? " (worker)" : "");
}

// "(anonymous)", "(top level)", "<lambda>": only its place tells which.
export function isNameless({ name, place }) {
  return place !== "" && /^[(<][\w ]+[)>]$/.test(name);
}

export function hasLine({ place }) {
  return /:\d+$/.test(place);
}

export function frameNodes({ name, place }) {
  return [el("code", name), place && [" ", el("code.quiet", place)]];
}
