// Where the reader is. It is kept after the `#`, so every view can be bookmarked under any path prefix.

export function queryString(query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function link(parts, query) {
  return `#/${parts.filter(Boolean).map(encodeURIComponent).join("/")}${queryString(query)}`;
}

export function go(parts, query) {
  location.hash = link(parts, query);
}

export function currentRoute() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  try {
    return { parts: path.split("/").map(decodeURIComponent), query: Object.fromEntries(new URLSearchParams(search)) };
  } catch {
    return { parts: [], query: {} }; // a link that was cut off inside a %-escape
  }
}
