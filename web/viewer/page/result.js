// A query's result: the table, the download and the command.

import { byId, complain, make, messageOf, typed } from "./dom.js";
import { commandOf, pathOf } from "./query.js";
import { get, getJSON } from "./service.js";
import { cardOf, countText, tableOf } from "./table.js";

/** @typedef {import("./query.js").Query} Query */

/** The most features that the page shows. A download has them all. */
const shownRows = 1000;

let running = new AbortController();

/** @param {boolean} shown */
function reveal(shown) {
  running.abort();
  running = new AbortController();
  byId("result").hidden = byId("command-box").hidden = !shown;
  byId("advice").hidden = shown;
}

/** @param {import("./chart.js").Chart} chart */
export function clearResult(chart) {
  reveal(false);
  chart.draw("found", []);
}

/** @param {string} text @param {boolean} failed */
function summarize(text, failed = false) {
  Object.assign(byId("summary"), { textContent: text, className: failed ? "failed" : "" });
  typed("download", HTMLButtonElement).disabled = failed;
}

/**
 * Runs a query in place of any that is still running.
 * @param {import("./layers.js").Layer} layer
 * @param {Query["options"]} options whose window is in longitude and latitude
 */
export async function showResult(layer, options) {
  reveal(true);
  const { chart, name } = layer;
  const { signal } = running;
  byId("result").ariaBusy = "true";
  summarize("Searching…");
  try {
    const { crs, fields } = (await layer.describe()).cartouche;
    signal.throwIfAborted();
    /** @type {Query} */
    const query = { layer: name, options: crs === "EPSG:4326" ? options : [...options, ["crs", "EPSG:4326"]] };
    byId("command").textContent = commandOf(query);
    byId("copy").onclick = copy;
    byId("download").onclick = () => download(query).catch(complain);
    /** @type {GeoJSON.FeatureCollection} */
    const { features } = await getJSON(pathOf(query, { format: "geojson", limit: String(shownRows) }), signal);
    /** @type {number} */
    const count = features.length < shownRows ? features.length : await getJSON(pathOf(query, { count: "true" }), signal);
    chart.draw("found", features);
    byId("rows").replaceChildren(count === 0 ? "" : tableOf(fields, features, (feature) => chart.choose(feature, cardOf(name, fields, feature))));
    const part = count > features.length ? `; the first ${countText(features.length)} are shown` : "";
    summarize(`${countText(count)} ${count === 1 ? "feature" : "features"} of ${name}${part}`);
  } catch (error) {
    if (signal.aborted) return;
    chart.draw("found", []);
    byId("rows").replaceChildren();
    summarize(messageOf(error), true);
  }
  byId("result").ariaBusy = "false";
}

/** Fetches the file itself, since a plain link could carry the token only in its address. @param {Query} query */
async function download(query) {
  const format = typed("format", HTMLSelectElement).value;
  const button = typed("download", HTMLButtonElement);
  button.disabled = true;
  try {
    const href = URL.createObjectURL(await (await get(pathOf(query, { format }))).blob());
    make("a", { href, download: `${query.layer}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    button.disabled = false;
  }
}

/** Over plain HTTP there is no clipboard to write to, so the command is selected instead. */
async function copy() {
  const [command, button] = [byId("command"), byId("copy")];
  try {
    await navigator.clipboard.writeText(command.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(command);
    button.textContent = "Selected: copy it now";
  }
  setTimeout(() => (button.textContent = "Copy command"), 2000);
}
