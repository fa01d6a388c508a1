/* Putting things on the page. Strings only ever become text nodes. */

export const byId = id => document.getElementById(id);

/* The parts are strings, nodes, or arrays of them. False ones are left out. */
export function element(tag, className, ...parts) {
  const node = Object.assign(document.createElement(tag), className && {className});
  node.append(...parts.flat(Infinity).filter(Boolean));
  return node;
}

/* Contents that are unchanged are left alone, so that they can be selected. */
export function show(target, ...parts) {
  const node = typeof target === "string" ? byId(target) : target;
  const fresh = element("div", "", parts).childNodes, old = node.childNodes;
  if (fresh.length !== old.length || [...fresh].some((child, i) => !child.isEqualNode(old[i])))
    node.replaceChildren(...fresh);
}

export function showNotice(...parts) {
  show("notice", parts);
  byId("notice").hidden = !byId("notice").hasChildNodes();
}

/* A feature without a name goes by its number from 1, as on the command line. */
export const nameText = name => typeof name === "string" ? name : `#${name + 1}`;

/* A name among other words, whose order its own writing direction cannot upset. */
export const named = name => element("bdi", "", nameText(name));

export const joined = (parts, between = ", ", beforeLast = between) =>
  parts.map((part, i) => [i > 0 && (i === parts.length - 1 ? beforeLast : between), part]);

export const nameList = names => joined(names.map(named), ", ", " and ");

/* ---- Tables ---- */

export const row = (...cells) => element("tr", "", cells);
export const cell = (...parts) => element("td", "", parts);
export const figureCell = text => element("td", "figure", text);

/* `share` is of the cell's width. */
export function barCell(share, className = "") {
  const bar = element("span", className);
  bar.style.width = `${100 * (share || 0)}%`;
  return element("td", "bar", bar);
}
