// Updates part of the page to match new markup, without disturbing the reader. Idiomorph does the comparing.
// Elements are matched by id. One with data-keep belongs to a script, so only its data attributes are updated.
// base.html loads Idiomorph as a global, because its minified build is not a module.

/** The fields of a data-instant form mirror the URL, so they follow the server, except while a search is being typed. */
function holdsTypedText(input) {
  if (input.closest("form[data-instant]")) return input === document.activeElement && input.type === "search";
  return input.matches('input:not([type="hidden"])');
}

const callbacks = {
  beforeNodeMorphed(old, fresh) {
    if (!old.hasAttribute?.("data-keep")) return true;
    Object.assign(old.dataset, fresh.dataset);
    return false;
  },
  beforeAttributeUpdated(name, node) {
    if (name === "open") return !node.matches("details");
    return !(name === "value" && holdsTypedText(node));
  },
};

/** Moving an element, such as a row that changes place, drops the focus and the selection inside it. */
function keepingFocusAndSelection(change) {
  const focused = document.activeElement;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  change();
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (isCollapsed || !anchorNode.isConnected || !focusNode.isConnected) return;
  const within = (node, offset) => [node, Math.min(offset, node.length ?? node.childNodes.length)];
  getSelection().setBaseAndExtent(...within(anchorNode, anchorOffset), ...within(focusNode, focusOffset));
}

/** To match the blank text between two cards, Idiomorph would move the card, and some browsers then reset its scrolling. */
function dropBlankText(parent) {
  for (const node of [...parent.childNodes]) {
    if (node.nodeType === Node.TEXT_NODE && !node.data.trim()) node.remove();
  }
}

/** Both are containers of blocks, such as <main>. */
export function patch(old, fresh) {
  [old, fresh].forEach(dropBlankText);
  keepingFocusAndSelection(() => Idiomorph.morph(old, fresh, { callbacks }));
}
