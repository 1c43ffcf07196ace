// Attributes as the browser's locale writes them.

import { make } from "./dom.js";

/** @typedef {import("./service.js").Field} Field */

const locales = [...navigator.languages];
// Four digits stand ungrouped, since they are so often a year or a code.
const integers = new Intl.NumberFormat(locales, { useGrouping: "min2" });
const reals = new Intl.NumberFormat(locales, { maximumSignificantDigits: 17 });
/** @type {Record<string, Intl.DateTimeFormat | undefined>} */
const times = {
  date: new Intl.DateTimeFormat(locales, { dateStyle: "medium", timeZone: "UTC" }),
  timestamp: new Intl.DateTimeFormat(locales, { dateStyle: "medium", timeStyle: "medium", timeZone: "UTC" }),
  timestamptz: new Intl.DateTimeFormat(locales, { dateStyle: "medium", timeStyle: "long" }),
};

/** @param {number} n */
export const countText = (n) => n.toLocaleString(locales);

/** @param {unknown} value @param {string} type */
function valueText(value, type) {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "bigint") return (type === "integer" ? integers : reals).format(value);
  if (typeof value !== "string") return JSON.stringify(value, (_, v) => (typeof v === "bigint" ? String(v) : v));
  const time = times[type] && new Date(type === "timestamp" ? `${value}Z` : value);
  return time && !Number.isNaN(time.getTime()) ? (times[type]?.format(time) ?? value) : value;
}

/** @param {GeoJSON.Feature} feature @param {Field} field */
const cellText = (feature, { name, type }) => valueText(feature.properties?.[name], type);

/**
 * @param {Field[]} fields
 * @param {GeoJSON.Feature[]} features
 * @param {(feature: GeoJSON.Feature) => void} choose is called for a row that is clicked
 */
export function tableOf(fields, features, choose) {
  /** @param {Field} field */
  const className = ({ type }) => (type === "integer" || type === "real" ? "number" : "");
  const head = fields.map((field) => make("th", { className: className(field) }, field.name));
  const rows = features.map((feature) =>
    make(
      "tr",
      { tabIndex: 0, onclick: () => choose(feature), onkeydown: (event) => void (event.key === "Enter" && choose(feature)) },
      make("td", { className: "number" }, String(feature.id)),
      ...fields.map((field) => make("td", { className: className(field) }, make("bdi", {}, cellText(feature, field)))),
    ),
  );
  const gid = make("th", { className: "number" }, "sdo_gid");
  return make("table", {}, make("thead", {}, make("tr", {}, gid, ...head)), make("tbody", {}, ...rows));
}

/** @param {string} layer @param {Field[]} fields @param {GeoJSON.Feature} feature */
export function cardOf(layer, fields, feature) {
  const entries = fields.flatMap((field) => [make("dt", {}, field.name), make("dd", {}, make("bdi", {}, cellText(feature, field)))]);
  return make("div", { className: "feature" }, make("h3", {}, `${layer} · ${feature.id}`), make("dl", {}, ...entries));
}
