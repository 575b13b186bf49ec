// Makes the page match fresh markup by touching only what differs, so that scroll, focus and selection stay.
// An element with an id is matched by it. One with data-keep belongs to a script: only its data attributes change.

const idOf = (node) => node.getAttribute?.("id") ?? "";

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.hasAttribute("data-keep")) {
    Object.assign(old.dataset, fresh.dataset);
  } else if (!old.isEqualNode(fresh) || old.matches("form, input, select")) {
    // Read first: moving an option out of a select changes its value.
    const { value, checked } = fresh;
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
    const typing = old === document.activeElement && old.matches('[type="search"]');
    if (old.matches("select") && old.value !== value) old.value = value;
    if (old.matches("input") && !typing) Object.assign(old, { value, checked });
  }
}

function copyAttributes(old, fresh) {
  const theReaders = (name) => name === "open" && old.matches("details");
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !theReaders(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !theReaders(name)) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const unclaimed = new Map();
  const keyOf = (node) => `${node.nodeName}#${idOf(node)}`;
  for (const node of old.childNodes) {
    if (!unclaimed.has(keyOf(node))) unclaimed.set(keyOf(node), []);
    unclaimed.get(keyOf(node)).push(node);
  }
  const pairs = [...fresh.childNodes].map((node) => [unclaimed.get(keyOf(node))?.shift(), node]);
  for (const nodes of unclaimed.values()) nodes.forEach((node) => node.remove());

  // Moving an element loses its scroll and focus, so text gives way to elements.
  let next = old.firstChild;
  for (const [match, node] of pairs) {
    if (match?.nodeType === Node.ELEMENT_NODE) {
      while (next !== match && next.nodeType !== Node.ELEMENT_NODE) {
        const text = next;
        next = next.nextSibling;
        text.remove();
      }
    }
    if (match) morph(match, node);
    if (match && match === next) next = next.nextSibling;
    else old.insertBefore(match ?? node, next);
  }
}
