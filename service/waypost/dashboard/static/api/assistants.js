// The graphs that are served. They change only with a deploy, so each is asked about once.

import { get, path, post } from "./http.js";

const MOST_ASSISTANTS = 100;
const known = new Map();

function once(key, ask) {
  if (!known.has(key)) {
    known.set(key, ask());
    known.get(key).catch(() => known.delete(key));
  }
  return known.get(key);
}

/** Oldest first, which puts each graph's own assistant ahead of those made from it. */
export function listAssistants() {
  const select = ["assistant_id", "graph_id", "name", "description", "metadata"];
  return once("all", () => post("assistants/search", { limit: MOST_ASSISTANTS, sort_order: "asc", select }));
}

/** Choices for a filter. A caller who may not list assistants gets none. */
export async function graphOptions(...more) {
  const assistants = await listAssistants().catch(() => []);
  const ids = new Set([...assistants.map((each) => each.graph_id), ...more]);
  return [["", "All graphs"], ...[...ids].sort().map((id) => [id, id])];
}

export const drawingOf = (id) => once(`graph ${id}`, () => get(path`assistants/${id}/graph`, { xray: true }));
export const schemasOf = (id) => once(`schemas ${id}`, () => get(path`assistants/${id}/schemas`));
