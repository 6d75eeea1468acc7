"use strict";
// Labels, names and words come from users' data, so they only ever enter the page as text.
const byId = (id) => document.getElementById(id);
let info, pending;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Lets a long name wrap after its underscores.
const breakable = (name) =>
  element("bdi", "", ...name.split(/(?<=_)/).flatMap((part) => [part, element("wbr", "")]));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const ranked = (scores) => Object.entries(scores).sort((a, b) => b[1] - a[1]);
const listed = (labels, none) =>
  labels.length ? labels.flatMap((label) => [", ", breakable(label)]).slice(1) : [none];

function write(id, ...parts) {
  byId(id).replaceChildren(...parts);
  byId(id).hidden = !parts.length;
}

function bar(share, threshold) {
  const fill = element("i", threshold === undefined ? "" : "marked");
  fill.style.setProperty("--share", `${100 * share}%`);
  const figure = element("span", "", percent(share));
  if (threshold !== undefined) {
    fill.style.setProperty("--threshold", `${100 * threshold}%`);
    figure.append(element("small", "", `needs ${percent(threshold)}`));
  }
  return element("td", "", element("div", "bar", fill, figure));
}

function inPlainWords(status, error) {
  if (status === 401) {
    return byId("key").value ? "That API key is wrong." : "Enter the endpoint's API key.";
  }
  if (status === 413 || error?.includes("at most")) {
    const most = info.limits.max_characters.toLocaleString("en");
    return `That text is too long. This server takes up to ${most} characters.`;
  }
  if (error?.endsWith("is blank.")) return "Type a text first.";
  if (status === 503) return "The server is busy, or still starting. Try again in a moment.";
  if (status === 504) return "The server took too long. Try again, or with a shorter text.";
  return error ?? `The server gave no answer (HTTP ${status}). Check that it is still running.`;
}

async function call(path, signal, body) {
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, and the server reads them as UTF-8.
  const key = String.fromCharCode(...new TextEncoder().encode(byId("key").value.trim()));
  if (key) headers.Authorization = `Bearer ${key}`;
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const reply = await fetch(path, { headers, signal, ...options }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is still running, and try again.");
  });
  const content = await reply.json().catch(() => ({}));
  if (reply.status === 401) byId("key-field").hidden = false;
  if (!reply.ok || !content.model) throw new Error(inPlainWords(reply.status, content.error));
  return content;
}

async function describe(signal) {
  info = await call("info", signal);
  const each = info.thresholds ? "any number" : "one";
  write("about", `Model ${info.model} knows ${info.labels.length} labels. A text gets ${each} of them.`);
  byId("accuracy-field").hidden = !info.can_mark_for_review;
  if (info.accuracy) {
    byId("accuracy").prepend(new Option(`${percent(info.accuracy)}, the server's`, info.accuracy, true, true));
  }
}

function memberRow(member, answer) {
  const scores = ranked(member.scores);
  const votes = info.thresholds ? scores.filter(([, score]) => score >= 0.5) : scores.slice(0, 1);
  const labels = votes.map(([label]) => label);
  const agrees = labels.length === answer.length && labels.every((label) => answer.includes(label));
  return element("tr", agrees ? "" : "dissent", element("th", "", member.name),
    element("td", "", ...listed(labels, "no label")),
    bar(labels.length ? scores[0][1] : 1 - scores[0][1]),
    member.credibility === null ? element("td", "", "unknown") : bar(member.credibility));
}

function showTrust({ confidence, review, unfamiliar, words }, warning) {
  const chance = `the chance that ${info.thresholds ? "exactly this set of labels" : "this label"} is right`;
  const isMeasured = info.members.some((member) => member.credibility !== null);
  write("confidence", `Confidence ${percent(confidence)}: ${isMeasured ? chance : "a rough guide, as the model has seen no labels"}.`);
  const advice = review ? "A person should review this answer." : "This answer needs no review.";
  write("review", ...review === undefined ? [] : [`${advice} ${warning ?? ""}`]);
  byId("review").classList.toggle("warning", Boolean(review));
  byId("unfamiliar").hidden = !unfamiliar;
  const marks = words.flatMap(({ word, label, weight }) => [" ", Object.assign(
    element("mark", "", element("bdi", "", word)),
    { title: `Without it, ${label} falls by ${(100 * weight).toFixed(1)} points` })]);
  write("words", ...marks.length ? ["Words that mattered most:", ...marks] : []);
}

function show(prediction, warning) {
  const { labels, scores, members } = prediction;
  write("answer", ...listed(labels, "No label"));
  showTrust(prediction, warning);
  const rule = "Each label has its own threshold, marked on its bar. " + (labels.length
    ? "A label is chosen when its score reaches that, so a lower score can be chosen over a higher one."
    : "No score reaches its threshold, so no label is chosen.");
  write("rule", info.thresholds ? rule : "The label with the highest score is chosen.");
  const rows = ranked(scores).sort(([a], [b]) => labels.includes(b) - labels.includes(a));
  write("scores", ...rows.map(([label, score]) => element("tr", labels.includes(label) ? "chosen" : "",
    element("th", "", breakable(label)), bar(score, info.thresholds?.[label]))));
  write("voting", "The model is made of these smaller ones. A member's record is its macro F1 on " +
    "texts that it had not learnt." + (info.thresholds ? " Members vote at 50%." : "") +
    (info.stages.length ? " When the quickest is sure, the answer above is given without the others." : ""));
  write("members", ...members.map((member) => memberRow(member, labels)));
  byId("result").hidden = false;
}

function clear() {
  pending?.abort();
  byId("result").hidden = true;
  byId("status").textContent = "";
  write("error");
}

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  clear();
  const { signal } = pending = new AbortController();
  byId("status").textContent = "Classifying…";
  try {
    if (!info) await describe(signal);
    const accuracy = info.can_mark_for_review ? Number(byId("accuracy").value) : null;
    const reply = await call("v1/classify", signal, { texts: [byId("text").value], explain: true, accuracy });
    if (reply.model !== info.model) await describe(signal);
    if (signal.aborted) return;
    show(reply.predictions[0], reply.warning);
    byId("status").textContent = `Answered: ${byId("answer").textContent}.`;
  } catch (error) {
    if (signal.aborted) return;
    byId("status").textContent = "";
    write("error", error.message);
  }
});

byId("text").addEventListener("input", clear);
byId("accuracy").addEventListener("change", () => byId("text").value && byId("form").requestSubmit());
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("form").requestSubmit();
  }
});

describe().catch((error) => pending || write("error", error.message));
