// Drawing a window with a mouse or a finger.

import { byId } from "./dom.js";

/** @typedef {import("./query.js").Shape} Shape */
/** @typedef {import("./query.js").Position} Position */

const hints = {
  box: "Drag a box, or click two corners.",
  polygon: "Click each corner.",
  line: "Click each vertex.",
  point: "Click a point.",
};
const fewest = { box: 2, polygon: 3, line: 2, point: 1 };

/** A press that moves fewer pixels than this is a click. */
const slack = 8;

/**
 * Returns a shape to draw. Its edges are straight in longitude and latitude, as
 * the query takes them, so on the map a long one curves.
 * @param {Shape} shape
 * @returns {GeoJSON.Geometry}
 */
export function geometryOf({ kind, positions }) {
  if (positions.length === 1) return { type: "Point", coordinates: positions[0] };
  const [[x0, y0], [x1, y1]] = positions;
  const corners = kind === "box" ? [[x0, y0], [x1, y0], [x1, y1], [x0, y1]] : positions;
  const isArea = kind !== "line" && corners.length > 2;
  const path = isArea ? [...corners, corners[0]] : corners;
  const steps = Array.from({ length: 16 }, (_, i) => (i + 1) / 16);
  const curve = [path[0], ...path.slice(1).flatMap((to, i) => steps.map((t) => to.map((v, axis) => path[i][axis] * (1 - t) + v * t)))];
  return isArea ? { type: "Polygon", coordinates: [curve] } : { type: "LineString", coordinates: curve };
}

/**
 * Returns the place under a pixel, with no more digits than the zoom can tell.
 * @param {import("./chart.js").Chart} chart @param {number} x @param {number} y
 * @returns {Position}
 */
export function positionAt({ map }, x, y) {
  const digits = Math.min(Math.ceil(map.getZoom() * Math.log10(2) + 0.5), 8);
  const { lng, lat } = map.unproject([x, y]);
  return [Number(lng.toFixed(digits)), Number(lat.toFixed(digits))];
}

/**
 * Lets the user draw a shape. The result is null if they give up or the signal ends it.
 * @param {import("./chart.js").Chart} chart @param {Shape["kind"]} kind @param {AbortSignal} cancelled
 * @returns {Promise<Shape | null>}
 */
export function draw(chart, kind, cancelled) {
  const { map } = chart;
  const canvas = map.getCanvas();
  const over = new AbortController();
  const options = { signal: over.signal };
  /** @type {Position[]} */
  const positions = [];
  /** @type {PointerEvent | undefined} */
  let press;

  /** @param {boolean} drawing */
  function setMode(drawing) {
    map.getContainer().classList.toggle("drawing", drawing);
    map.dragPan[drawing && kind === "box" ? "disable" : "enable"]();
    map.doubleClickZoom[drawing ? "disable" : "enable"]();
    byId("hint").hidden = !drawing;
    byId("hint-text").textContent = hints[kind];
    byId("finish").hidden = true;
  }
  /** @param {PointerEvent} event */
  const at = (event) => positionAt(chart, event.offsetX, event.offsetY);
  /** @param {PointerEvent} event @param {{x: number, y: number}} point */
  const isNear = (event, { x, y }) => Math.hypot(event.offsetX - x, event.offsetY - y) < slack;
  /** @param {Position[]} positions */
  const preview = (positions) => chart.draw("window", [{ geometry: geometryOf({ kind, positions }) }]);

  return new Promise((resolve) => {
    /** @param {Shape | null} shape */
    function end(shape) {
      over.abort();
      setMode(false);
      resolve(shape);
    }
    const finish = () => positions.length >= fewest[kind] && end({ kind, positions });

    /** @param {PointerEvent} event */
    function release(event) {
      if (!press || !event.isPrimary) return;
      const clicked = isNear(event, { x: press.offsetX, y: press.offsetY });
      press = undefined;
      if (kind !== "box" && !clicked) return; // the map was dragged
      const ends = kind === "polygon" ? [positions[0], positions.at(-1)] : [positions.at(-1)];
      if (ends.some((position) => position && isNear(event, map.project(position)))) {
        finish();
        return;
      }
      positions.push(at(event));
      preview(positions);
      byId("finish").hidden = positions.length < fewest[kind];
      if (kind === "box" || kind === "point") finish();
    }

    setMode(true);
    chart.draw("window", []);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      press = event;
      if (kind !== "box") return;
      canvas.setPointerCapture(event.pointerId);
      if (positions.length === 0) positions.push(at(event));
    }, options);
    canvas.addEventListener("pointermove", (event) => positions.length > 0 && preview([...positions, at(event)]), options);
    canvas.addEventListener("pointerup", release, options);
    addEventListener("keydown", (event) => {
      if (event.key === "Escape") end(null);
      if (event.key === "Enter" && event.target === canvas) finish();
    }, options);
    byId("finish").addEventListener("click", finish, options);
    byId("cancel").addEventListener("click", () => end(null), options);
    cancelled.addEventListener("abort", () => end(null), options);
  });
}
