// Text enters the page only as text nodes, never as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const MISSING = "–";
const fixed = (digits) => (value) => value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const percent = (share) => `${(100 * share).toFixed(0)}%`;
// Rounding must not turn a chance into a certainty.
const chance = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share));
const words = (name) => name.replaceAll("_", " ");
// Digits after an element are counts, and are lowered. A sign and its digits are a charge, and are raised.
function formulaNodes(formula) {
  const [, atoms, sign, size] = formula.match(/^(.*?)(?:([+-])(\d*))?$/s);
  const counted = atoms.split(/(?<=[A-Za-z])(\d+)/).map((part, place) => (place % 2 ? html("sub", {}, part) : part));
  return [counted, sign && html("sup", {}, size, sign.replace("-", "−"))];
}
const tag = (text, tone = "") => html("span", { class: `tag ${tone}` }, text);
