// Builds elements. Strings only ever become text nodes or attribute values.

const PROPERTIES = new Set(["value", "checked"]);
let lastId = 0;

export const uniqueId = () => `id-${++lastId}`;

/** `h("a.button", {href}, "Open")`. The attributes may be left out. Null and false children are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function build(element, classes, rest) {
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(element, rest);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (PROPERTIES.has(name)) element[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

const drawn = new WeakMap();

/** Redraws only if `facts` changed, so that focus, selection and open sections survive a refresh. */
export function fillIfChanged(element, facts, draw) {
  const stamp = JSON.stringify(facts);
  if (drawn.get(element) !== stamp) fill(element, draw());
  drawn.set(element, stamp);
}

/** Returns a function that shows a list in `parent`, and redraws only the items whose `facts` changed. */
export function keyedList(parent, { key, facts = (item) => item, draw }) {
  let shown = new Map();
  return (items) => {
    const next = new Map();
    for (const item of items) {
      const stamp = JSON.stringify(facts(item));
      const old = shown.get(key(item));
      next.set(key(item), old && old.stamp === stamp ? old : { stamp, element: draw(item) });
    }
    for (const [id, old] of shown) if (next.get(id) !== old) old.element.remove();
    let place = parent.firstChild;
    for (const { element } of next.values()) {
      if (element === place) place = place.nextSibling;
      else parent.insertBefore(element, place);
    }
    shown = next;
  };
}
