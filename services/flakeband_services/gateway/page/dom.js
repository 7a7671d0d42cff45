// The only way that anything reaches the page. A string becomes a text node, never markup.

/** `h("a.soft", {href}, "text")`. Children may nest in arrays; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (shown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(shown));
  return element;
}

const shown = (value) => value !== null && value !== undefined && value !== false && value !== "";

let toastTimer;

/** With no time given, it stays until `endToast`. */
export function toast(text, milliseconds = 6000) {
  const element = fill(document.getElementById("toast"), text);
  clearTimeout(toastTimer);
  toastTimer = milliseconds && setTimeout(() => fill(element), milliseconds);
}

export const endToast = () => toastTimer || fill(document.getElementById("toast"));
