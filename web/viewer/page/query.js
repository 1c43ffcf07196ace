// A window query, spelled for the service and for the command line. The two
// have the same names for every option.

/** @typedef {[number, number]} Position */
/** @typedef {{kind: "box" | "polygon" | "line" | "point", positions: Position[]}} Shape A box has two corners. */
/** @typedef {{layer: string, options: [string, string][]}} Query */

/** @param {number} degrees */
const text = (degrees) => String(Number(degrees.toFixed(9)));

/**
 * The map repeats east and west, so a shape is first moved to start within ±180°.
 * @param {Shape} shape
 * @returns {[string, string]}
 */
export function windowOption({ kind, positions }) {
  const xs = positions.map(([x]) => x);
  const ys = positions.map(([, y]) => y);
  const turn = -360 * Math.floor((Math.min(...xs) + 180) / 360);
  if (kind === "box") {
    let [west, east] = [Math.min(...xs) + turn, Math.max(...xs) + turn];
    if (east - west >= 360) [west, east] = [-180, 180];
    return ["bbox", [west, Math.min(...ys), east > 180 ? east - 360 : east, Math.max(...ys)].map(text).join(",")];
  }
  const pairs = positions.map(([x, y]) => `${text(x + turn)} ${text(y)}`);
  if (kind === "polygon") return ["wkt", `POLYGON ((${[...pairs, pairs[0]].join(", ")}))`];
  return ["wkt", `${kind === "line" ? "LINESTRING" : "POINT"} (${pairs.join(", ")})`];
}

/** @param {Query} query @param {Record<string, string>} more */
export function pathOf({ layer, options }, more) {
  return `window/${encodeURIComponent(layer)}?${new URLSearchParams([...options, ...Object.entries(more)])}`;
}

/** Quotes a word for a POSIX shell. @param {string} word */
const quote = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Query} query */
export function commandOf({ layer, options }) {
  const flags = options.flatMap(([name, value]) => [`--${name}`, value]);
  const words = layer.startsWith("-") ? [...flags, "--", layer] : [layer, ...flags];
  return ["cartouche", "window", ...words].map(quote).join(" ");
}
