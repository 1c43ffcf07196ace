// The list of layers.

import { byId, make, messageOf } from "./dom.js";
import { getJSON } from "./service.js";

/** @typedef {import("./service.js").TileJSON} TileJSON */

// Orange is kept for a query's result.
const colours = ["#1c6fb8", "#2b8a5a", "#8b4fb3", "#4f5b66", "#c2357a", "#0b8a99", "#8a7412", "#4650c8"];

export class Layer {
  /** @type {Promise<TileJSON> | undefined} */
  #description;
  #box = make("input", { type: "checkbox" });
  #note = make("small", { hidden: true });

  /**
   * @param {import("./chart.js").Chart} chart @param {string} name @param {number} place in the list
   * @param {() => void} turnedTo is called when the user shows the layer or zooms to it
   */
  constructor(chart, name, place, turnedTo) {
    this.chart = chart;
    this.name = name;
    this.colour = colours[place % colours.length];
    this.#box.style.setProperty("accent-color", this.colour);
    this.#box.addEventListener("change", async () => {
      if (!this.#box.checked) chart.hide(name);
      else if (await this.show()) turnedTo();
    });
    const zoom = make("button", { ariaLabel: `Zoom to ${name}`, onclick: async () => (await this.show(true)) && turnedTo() }, "Zoom to");
    byId("layers").append(make("li", {}, make("label", {}, this.#box, make("bdi", {}, name)), zoom, this.#note));
  }

  /** Asks for the layer's TileJSON once, since that makes the service load the layer. */
  describe() {
    return (this.#description ??= getJSON(`tiles/${encodeURIComponent(this.name)}.json`).catch((error) => {
      this.#description = undefined;
      throw error;
    }));
  }

  /** Reports whether the layer can be shown. If not, the list says why. */
  async show(zoom = false) {
    this.#box.checked = this.#note.hidden = true;
    try {
      const description = await this.describe();
      if (zoom) this.chart.frame(description);
      if (this.#box.checked) this.chart.show(this.name, this.colour, description);
      return true;
    } catch (error) {
      this.#box.checked = this.#note.hidden = false;
      this.#note.textContent = messageOf(error);
      return false;
    }
  }
}
