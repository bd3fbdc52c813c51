// Brings a page up to date in place. What has not changed is not touched, so that the focus, the
// selection, the scroll positions and whatever was typed all stay.

/**
 * Makes the children of `live` like those of `fresh`, which is used up. An element with an id is
 * matched by that, and any other node by its place.
 * @param {Element} live
 * @param {Element} fresh
 */
export function patch(live, fresh) {
  const wanted = new Set([...fresh.childNodes].map(key))
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map()
  for (const node of [...live.childNodes]) {
    if (!wanted.has(key(node))) node.remove()
    else spare.get(key(node))?.push(node) ?? spare.set(key(node), [node])
  }
  let next = live.firstChild
  for (const model of [...fresh.childNodes]) {
    const match = spare.get(key(model))?.shift()
    if (match) update(match, model)
    if (match && match === next) next = match.nextSibling
    else live.insertBefore(match ?? model, next)
  }
  for (const node of [...spare.values()].flat()) node.remove()
}

/** @param {Node} node */
function key(node) {
  return node instanceof Element ? `${node.nodeName}#${node.id || `.${node.className}`}` : node.nodeName
}

/**
 * @param {Node} live
 * @param {Node} model
 */
function update(live, model) {
  if (!(live instanceof Element && model instanceof Element)) {
    if (live.nodeValue !== model.nodeValue) live.nodeValue = model.nodeValue
    return
  }
  if (live.hasAttribute('data-kept') || live.isEqualNode(model)) return
  for (const name of new Set([...live.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name)
    // Whether something is unfolded is the reader's choice.
    if (name === 'open' || value === live.getAttribute(name)) continue
    if (value === null) live.removeAttribute(name)
    else live.setAttribute(name, value)
  }
  patch(live, model)
}
