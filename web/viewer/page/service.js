// Requests to the service. Its address is the page's own, less "map/".

import { byId, typed } from "./dom.js";

/** @typedef {{name: string, type: string}} Field */
/** @typedef {{bounds?: [number, number, number, number], center?: [number, number, number], maxzoom: number,
 *   cartouche: {crs: string, fields: Field[]}}} TileJSON */

export const base = location.origin + location.pathname.replace(/map\/[^/]*$/, "");

const tokenKey = `cartouche token ${base}`;
let token = takeToken();

/** Takes a token out of the address, so that it is not bookmarked or shared. */
function takeToken() {
  const address = new URL(location.href);
  const fragment = new URLSearchParams(address.hash.slice(1));
  const given = fragment.get("access_token") ?? address.searchParams.get("access_token");
  if (given === null) return sessionStorage.getItem(tokenKey) ?? "";
  address.searchParams.delete("access_token");
  address.hash = address.hash.replace(/access_token=[^&]*&?/, "").replace(/&$/, "");
  history.replaceState(null, "", address);
  sessionStorage.setItem(tokenKey, given);
  return given;
}

/** @returns {Record<string, string>} */
export const headers = () => (token ? { Authorization: `Bearer ${token}` } : {});

/**
 * Makes sure that the service will answer, asking for a token if need be. These
 * requests go without credentials, or else the browser would ask for a password.
 */
export async function signIn() {
  for (;;) {
    const answer = await fetch(`${base}collections?f=json`, { headers: headers(), credentials: "omit" }).catch(() => null);
    if (answer?.status !== 401 || !answer.headers.get("WWW-Authenticate")?.includes('"Cartouche"')) return;
    const dialog = typed("sign-in", HTMLDialogElement);
    const input = typed("token", HTMLInputElement);
    byId("sign-in-text").textContent = token
      ? "That token was refused. It may have expired or been revoked."
      : "Its operator can issue one with “cartouche token”. It is kept until you close this tab.";
    input.value = "";
    dialog.showModal();
    await new Promise((resolve) => (dialog.onclose = resolve));
    token = input.checkValidity() ? input.value.trim() : "";
    sessionStorage.setItem(tokenKey, token);
  }
}

/**
 * Returns a successful answer, or throws the service's reason.
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  const answer = await fetch(base + path, { headers: headers(), signal });
  if (answer.ok) return answer;
  const problem = await answer.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The service answered ${answer.status}.`);
}

/**
 * Whole numbers that a double would round come as BigInt.
 * @param {string} path
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function getJSON(path, signal) {
  const text = await (await get(path, signal)).text();
  return /[:,]-?\d{16}/.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

/** @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
function keepDigits(_, value, { source = "" } = {}) {
  return !Number.isSafeInteger(value) && /^-?\d{16,19}$/.test(source) ? BigInt(source) : value;
}
