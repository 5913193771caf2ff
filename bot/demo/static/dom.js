// Everything on the page is built here. Strings become text nodes, never markup.

export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function link(url, label) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return label || url;
  return el("a", { href: url, target: "_blank", rel: "noreferrer" }, label || url);
}

// Makes `parent` hold one child for each item. Unchanged ones are left alone, so selection and focus survive.
export function sync(parent, items, build) {
  const old = new Map([...parent.children].map((child) => [child.shows, child]));
  const wanted = items.map((item) => {
    const shows = JSON.stringify(item);
    return old.get(shows) ?? Object.assign(build(item), { shows });
  });
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  wanted.forEach((child, position) => {
    if (parent.children[position] !== child) parent.insertBefore(child, parent.children[position] ?? null);
  });
}
