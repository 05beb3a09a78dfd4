// morph makes an element like its newer copy, and keeps the nodes that stay, with the focus and any selected text.
export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const {name} of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const byID = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // Only the same ID makes a match, so that a button never turns into another under the focus.
    const match = child.id ? byID.get(child.id) : next?.nodeName === child.nodeName && !next.id ? next : undefined;
    if (!match) {
      old.insertBefore(child, next);
      continue;
    }
    while (next !== match && !next.id) next = dropped(next);
    if (next === match) next = match.nextSibling;
    else old.insertBefore(match, next);
    morph(match, child);
  }
  while (next) next = dropped(next);
}

// dropped removes a node, and returns the one after it.
function dropped(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}
