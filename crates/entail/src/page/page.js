"use strict";
// Renders the JSON tree in the element `data`. Its strings become text nodes, never markup.
(() => {
  // The maximum depth that one render expands. Browsers cannot lay out much deeper nesting.
  const MAX_DEPTH = 100;
  // The number of levels that start expanded if no goal failed.
  const OPEN_LEVELS = 3;
  const ICONS = { holds: "✓", fails: "✗", undecided: "?" };

  const getById = (id) => document.getElementById(id);
  const page = JSON.parse(getById("data").textContent);
  const { nodes } = page;

  const parents = nodes.map(() => []);
  nodes.forEach(({ children }, node) => {
    for (const edge of children) parents[edge.node].push({ node, note: edge.note });
  });
  const childless = [...nodes.keys()].filter((id) => nodes[id].children.length === 0);
  const views = {
    "top-down": { roots: page.roots, edges: (id) => nodes[id].children },
    "bottom-up": { roots: page.leaves.length ? page.leaves : childless, edges: (id) => parents[id] },
  };
  let view;

  function createElement(tag, className, ...content) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...content);
    return element;
  }

  function renderInlineCode(text) {
    return text.split("`").map((piece, index) => (index % 2 ? createElement("code", "", piece) : piece));
  }

  // The ancestors of `targets` on a shortest path from the roots of the view.
  function findAncestors(targets) {
    const reachedFrom = new Map(view.roots.map((id) => [id, null]));
    for (const id of reachedFrom.keys()) {
      for (const { node } of view.edges(id)) if (!reachedFrom.has(node)) reachedFrom.set(node, id);
    }
    const found = new Set();
    for (const target of targets) {
      for (let id = reachedFrom.get(target); id != null && !found.has(id); id = reachedFrom.get(id)) {
        found.add(id);
      }
    }
    return found;
  }

  function matchesSearch(id) {
    const query = getById("search").value.trim().toLowerCase();
    const { label, detail, note } = nodes[id];
    const texts = [label, detail, note, ...parents[id].map((edge) => edge.note)];
    return query !== "" && texts.some((text) => text.toLowerCase().includes(query));
  }

  // Creates a row. Its children are created when it is first opened, since the graph may be cyclic.
  function createRow({ node: id, note: edgeNote }) {
    const { label, detail, note, status } = nodes[id];
    const edges = view.edges(id);
    const toggle = createElement(edges.length ? "button" : "span", "toggle");
    const icon = createElement("span", "icon", ICONS[status]);
    icon.title = status;
    const name = createElement("code", "label", label);
    name.title = detail;
    const notes = [edgeNote, note].filter(Boolean).map((text) => createElement("span", "note", ...renderInlineCode(text)));
    const line = createElement("div", `row ${status}`, toggle, icon, createElement("span", "text", name, ...notes));
    line.classList.toggle("cause", page.leaves.includes(id));
    line.classList.toggle("match", matchesSearch(id));
    const list = createElement("ul", "");
    const item = createElement("li", "", line, list);
    let children;
    function setOpen(isOpen) {
      toggle.setAttribute("aria-expanded", isOpen);
      list.hidden = !isOpen;
      if (isOpen && !children) {
        children = edges.map(createRow);
        for (const child of children) list.append(child.item);
      }
      return children;
    }
    if (edges.length) {
      toggle.setAttribute("aria-label", `Fold or unfold ${label}`);
      toggle.onclick = () => setOpen(list.hidden);
      setOpen(false);
    }
    return { id, item, open: () => (edges.length ? setOpen(true) : []) };
  }

  // Renders the view, and opens the shallowest row of each node for which `isOpen` holds.
  function renderTree(isOpen) {
    let rows = view.roots.map((node) => createRow({ node }));
    getById("tree").replaceChildren();
    for (const { item } of rows) getById("tree").append(item);
    const opened = new Set();
    for (let depth = 0; depth < MAX_DEPTH && rows.length; depth++) {
      const chosen = rows.filter(({ id }) => isOpen(id, depth) && !opened.has(id) && opened.add(id));
      rows = chosen.flatMap(({ open }) => open());
    }
  }

  function refreshTree() {
    const isSearching = getById("search").value.trim() !== "";
    const found = [...nodes.keys()].filter(matchesSearch);
    getById("count").value = isSearching ? `${found.length} ${found.length === 1 ? "match" : "matches"}` : "";
    if (!isSearching && !page.leaves.length) {
      return renderTree((_, depth) => view === views["top-down"] && depth < OPEN_LEVELS);
    }
    const ends = view === views["top-down"] ? page.leaves : page.roots;
    const open = findAncestors(isSearching ? found : ends);
    renderTree((id) => open.has(id));
  }

  function showView(name) {
    view = views[name];
    for (const other in views) getById(other).setAttribute("aria-pressed", other === name);
    refreshTree();
  }

  document.title = page.title;
  getById("title").append(page.title);
  getById("summary").className = page.status;
  getById("summary").append(...renderInlineCode(page.summary));
  getById("notes").append(...page.notes.map((note) => createElement("li", "", ...renderInlineCode(note))));
  for (const name in views) getById(name).onclick = () => showView(name);
  getById("unfold").onclick = () => renderTree(() => true);
  getById("fold").onclick = () => renderTree(() => false);
  getById("search").oninput = refreshTree;
  showView("top-down");
})();
