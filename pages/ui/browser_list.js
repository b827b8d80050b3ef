// The browser half of browser_list.py: the tokens of this browser's projects, in localStorage.
export default function ({ data: bytes, setStateValue }) {
  const data = JSON.parse(new TextDecoder().decode(bytes));
  const made = (window.forecauseChangesMade ??= new Set());
  let tokens = [];
  try {
    tokens = [...JSON.parse(localStorage.getItem(data.name) ?? "[]")];
  } catch {} // Storage is switched off, or the list is damaged.
  for (const { id, token, keep } of data.changes.filter(({ id }) => !made.has(id))) {
    made.add(id);
    tokens = tokens.filter((other) => other !== token).concat(keep ? [token] : []);
    try {
      if (tokens.length) localStorage.setItem(data.name, JSON.stringify(tokens));
      else localStorage.removeItem(data.name);
    } catch {}
  }
  if (data.known && JSON.stringify(data.known) !== JSON.stringify(tokens)) {
    setStateValue("tokens", tokens);
  }
}
