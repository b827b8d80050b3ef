// The browser half of columns.py. Streamlit calls this again whenever the data change.
// Users' text only ever goes into textContent and attributes, so none of it is read as markup.

const FRAME = `
  <div class="tools">
    <input type="search" placeholder="Find a column" aria-label="Find a column">
    <select class="show" aria-label="Which columns to show"></select>
    <select class="bulk" aria-label="Give all the columns shown one role"></select>
    <span class="count" role="status"></span>
  </div>
  <div class="general"></div>
  <div class="scroll"><table aria-label="Columns">
    <thead><tr>
      <th>Column</th><th>Role</th><th>Type</th><th class="label">Label</th>
      <th>Values</th><th>Missing</th><th>Audit</th>
    </tr></thead>
    <tbody></tbody>
  </table></div>`;
const ALL = "All columns";
const NOTED = "With a note or question";

export default function ({ data, parentElement, setStateValue }) {
  let node = parentElement.querySelector(".columns");
  if (!node) {
    node = parentElement.appendChild(element("div", { className: "columns", innerHTML: FRAME }));
    node.pending = [];
    node.querySelector("input").oninput = node.querySelector(".show").onchange = () => filter(node);
    node.querySelector(".bulk").onchange = ({ target }) => {
      const [covariate] = node.data.bulkRoles;
      // The treatment, the outcome and other single roles are never swept up with the rest.
      const rows = shownRows(node).filter(({ spec }) => node.data.bulkRoles.includes(spec.role));
      const changed = rows.filter(({ spec }) => spec.role !== covariate || target.value !== covariate);
      const columns = changed.map(({ spec }) => spec.name);
      node.send({ what: "role", columns, value: target.value, bulk: true });
      target.selectedIndex = 0;
    };
  }
  // An arrow key would give a column each role on the way, and take that role from another column.
  node.onkeydown = (event) => {
    const { target, key } = event;
    if (!key.startsWith("Arrow") || !target.showPicker || target.tagName !== "SELECT") return;
    target.showPicker();
    event.preventDefault();
  };
  node.data = data;
  node.pending = node.pending.filter(({ id }) => id > data.done);
  node.send = (edit) => {
    const id = Math.max(node.data.done, node.pending.at(-1)?.id ?? 0) + 1;
    node.pending = [...node.pending, { columns: [], ...edit, id }];
    node.setAttribute("aria-busy", "true");
    setStateValue("edits", node.pending);
  };
  // Until every edit is answered, the table keeps showing what the user has just chosen.
  if (!node.pending.length) draw(node);
}

function draw(node) {
  const { rows, roles, bulkRoles, general } = node.data;
  node.removeAttribute("aria-busy");
  node.classList.toggle("labelled", rows.some(({ label }) => label));
  const show = node.querySelector(".show");
  fill(show, [ALL, NOTED, ...roles], show.value || ALL);
  fill(node.querySelector(".bulk"), ["Set all shown to…", ...bulkRoles], "Set all shown to…");
  node.querySelector(".general").replaceChildren(...general.map((given) => answered(node, given)));

  const body = node.querySelector("tbody");
  while (body.rows.length > rows.length) body.lastChild.remove();
  rows.forEach((spec, i) => drawRow(node, body.rows[i] ?? newRow(node, body), spec));
  // A row stays in view after its role is changed, until the filter itself is.
  if (node.names !== (node.names = JSON.stringify(rows.map(({ name }) => name)))) filter(node);
  else count(node);
}

function newRow(node, body) {
  const row = body.insertRow();
  row.innerHTML = `<th scope="row"></th><td><select></select></td><td><select></select></td>
    <td class="label"></td><td class="values"></td><td class="missing"></td><td class="audit"></td>`;
  const [role, type] = row.querySelectorAll("select");
  role.onchange = () => node.send({ what: "role", columns: [row.spec.name], value: role.value });
  type.onchange = () => node.send({ what: "type", columns: [row.spec.name], value: type.value });
  return row;
}

function drawRow(node, row, spec) {
  const [role, type] = row.querySelectorAll("select");
  fill(role, [...new Set([...node.data.roles, spec.role])], spec.role);
  fill(type, spec.types, spec.type);
  if (JSON.stringify(row.spec) === JSON.stringify(spec)) return;
  row.spec = spec;
  row.dataset.role = spec.role;
  row.classList.toggle("asked", spec.questions.length > 0);
  role.setAttribute("aria-label", `Role of ${spec.name}`);
  type.setAttribute("aria-label", `Type of ${spec.name}`);
  type.disabled = spec.types.length < 2;
  const [name, , , label, values, missing, audit] = row.cells;
  name.textContent = spec.name;
  label.textContent = spec.label;
  values.textContent = spec.values;
  missing.textContent = spec.missing;
  audit.replaceChildren(
    spec.reason,
    ...spec.answers.map((given) => answered(node, given)),
    ...spec.questions.map((question) => asked(node, question)),
  );
}

function answered(node, { id, words }) {
  const undo = button("Undo", () => node.send({ what: "undo", value: id }));
  undo.setAttribute("aria-label", `Undo: ${words}`);
  return element("div", {}, `${words} `, undo);
}

function asked(node, { reason, answers }) {
  const choose = (value) => button(value, () => node.send({ what: "answer", reason, value }));
  return element("div", {}, element("div", {}, reason), ...answers.map(choose));
}

function filter(node) {
  const wanted = node.querySelector("input").value.trim().toLowerCase();
  const show = node.querySelector(".show").value;
  for (const row of node.querySelector("tbody").rows) {
    const { name, label, role, reason, answers, questions } = row.spec;
    const noted = reason || answers.length || questions.length;
    const kind = show === ALL || show === role || (show === NOTED && noted);
    row.hidden = !kind || !`${name}\n${label}`.toLowerCase().includes(wanted);
  }
  count(node);
}

function count(node) {
  const { rows, bulkRoles } = node.data;
  const [adjusted, leftOut] = bulkRoles.map((one) => rows.filter(({ role }) => role === one).length);
  node.querySelector(".count").textContent =
    `Showing ${shownRows(node).length} of ${rows.length}. Covariates: ${adjusted}. Left out: ${leftOut}.`;
}

function shownRows(node) {
  return [...node.querySelector("tbody").rows].filter((row) => !row.hidden);
}

function fill(select, options, value) {
  if (select.listed !== (select.listed = JSON.stringify(options))) {
    select.replaceChildren(...options.map((option) => new Option(option, option)));
  }
  if (select.value !== value) select.value = value;
}

function button(textContent, onclick) {
  return element("button", { type: "button", textContent, onclick });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
