// The browser half of live.py. Streamlit calls this again whenever the data change.
export default function ({ data, parentElement, setStateValue }) {
  const node =
    parentElement.querySelector(".live") ??
    parentElement.appendChild(Object.assign(document.createElement("div"), { className: "live" }));
  if (data.slider) slider(node, data.slider, setStateValue);
  else grid(node, data);
}

function grid(node, { charts, columns, library }) {
  node.classList.add("live-grid");
  node.style.setProperty("--share", `${100 / (columns + 1)}%`);
  while (node.children.length > charts.length) node.lastChild.remove();
  while (node.children.length < charts.length) {
    node.insertAdjacentHTML("beforeend", '<figure><figcaption></figcaption><div class="live-chart">');
  }
  charts.forEach((spec, i) => {
    const [caption, plot] = node.children[i].children;
    if (caption.textContent !== (spec.title ?? "")) caption.textContent = spec.title ?? "";
    node.children[i].setAttribute("aria-label", spec.label);
    chart(plot, { ...spec, library });
  });
}

function slider(node, spec, setStateValue) {
  if (!node.firstChild) {
    node.classList.add("live-slider");
    node.innerHTML =
      '<label><span></span><input type="number" step="any"></label><input type="range"><small></small>';
  }
  const [box, range] = node.querySelectorAll("input");
  node.querySelector("span").textContent = spec.label;
  node.querySelector("small").textContent = spec.note;
  range.setAttribute("aria-label", spec.label);
  box.setAttribute("aria-label", `${spec.label}, exact value`);
  const place = (value) => (spec.byRoot ? Math.sign(value) * Math.sqrt(Math.abs(value)) : value);
  const valueAt = (at) => (spec.byRoot ? +(at * Math.abs(at)).toPrecision(2) : at);
  // Both ends are whole steps from zero, so that zero can be reached.
  const end = (value) => (spec.byRoot ? Math.trunc(place(value) / spec.step) * spec.step : value);
  Object.assign(range, { min: end(spec.low), max: end(spec.high), step: spec.step });
  Object.assign(box, { min: spec.low, max: spec.high });

  // One move is in flight at a time, and only the latest waits behind it.
  const flush = () => {
    clearTimeout(node.timer);
    node.sent = node.waiting && { ...node.waiting, id: Math.random() };
    node.waiting = null;
    if (!node.sent) return;
    setStateValue("move", node.sent);
    node.timer = setTimeout(flush, 2000); // In case the answer is lost.
  };
  const send = (value, dragging) => {
    node.shown = value; // So that its answer does not overwrite what is being typed by then.
    node.waiting = { value, dragging };
    if (!node.sent) flush();
  };
  // The URL is brought up to date only once the slider has come to rest.
  range.oninput = () => {
    send((box.value = valueAt(+range.value)), true);
    clearTimeout(node.resting);
    node.resting = setTimeout(() => send(node.shown, (node.resting = false)), 500);
  };
  range.onpointerdown = () => (node.held = true);
  range.onpointerup = range.onpointercancel = () => (node.held = false);
  box.onchange = () => {
    const typed = box.value === "" ? spec.value : +box.value;
    range.value = place((box.value = Math.min(Math.max(typed, spec.low), spec.high)));
    send(+box.value, false);
    if (node.waiting) flush(); // The click that ended the typing must not overtake its value.
  };

  if (node.sent?.id === spec.answered) flush();
  const idle = !node.sent && !node.held && !node.resting;
  if (idle && (node.shown !== spec.value || document.activeElement !== box)) {
    range.value = place((box.value = node.shown = +spec.value.toPrecision(10)));
  }
}

async function chart(node, { figure, label, library, buttons }) {
  Object.assign(node, { figure, label });
  node.style.height = `${figure.layout.height}px`;
  node.style.minWidth = `${figure.layout.meta?.minWidth ?? 0}px`;
  if (node.pending) return;
  node.pending = true;
  await (window.forecausePlotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: library, onload }));
  }));
  node.pending = false;

  const { color, fontFamily } = getComputedStyle(node);
  const { data, layout } = structuredClone(node.figure); // Plotly writes into what it is given.
  const marks = JSON.stringify(data.map(({ x, y }) => [x, y]));
  const frame = JSON.stringify([data.map(({ x, y, ...style }) => style), layout, color]);
  const [moved, reframed] = [marks !== node.marks, frame !== node.frame];
  Object.assign(node, { marks, frame });
  if (!moved && !reframed) return;
  const still = layout.xaxis?.range && layout.yaxis?.range;
  if (!reframed && still && data.every(({ type }) => type === "scatter")) {
    // Only the marks have moved, so the axes and the legend need not be laid out again.
    const atOnce = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
    Plotly.animate(node, { data: data.map(({ x, y }) => ({ x, y })) }, atOnce).catch(() => {});
    return;
  }
  keepZoom(node, layout);
  const reset = { name: "reset", title: "Reset axes", icon: Plotly.Icons.home, click: resetAxes };
  await Plotly.react(
    node,
    data,
    {
      uirevision: true,
      font: { color, family: fontFamily, size: 13 },
      modebar: { bgcolor: "transparent", color: "#8a8f98", activecolor: color },
      ...layout,
    },
    {
      displaylogo: false,
      displayModeBar: buttons || "hover",
      modeBarButtons: [PICTURE_FORMATS.map(pictureButton), ["zoom2d", "pan2d", reset]],
      doubleClick: false,
    },
  );
  if (!node.watched) {
    node.watched = true;
    node.on("plotly_doubleclick", () => resetAxes(node));
    node.lastWidth = node.offsetWidth;
    new ResizeObserver(() => {
      if (node.offsetWidth && node.offsetWidth !== node.lastWidth) Plotly.Plots.resize(node);
      node.lastWidth = node.offsetWidth;
    }).observe(node);
    // A change of theme reruns no Python, but it does change the inherited text colour.
    node.ontransitionend = () => chart(node, { figure: node.figure, label: node.label, library, buttons });
  }
}

const AXES = ["xaxis", "yaxis"];

// Plotly drops the visitor's zoom when it is given a new range, as it is when a slider outgrows the
// axes. So a zoomed axis is given the zoom as its range.
function keepZoom(node, layout) {
  const [before, given] = [node.given, structuredClone(layout)];
  node.given = given;
  if (before?.uirevision === undefined || before.uirevision !== given.uirevision) return;
  for (const axis of AXES) {
    const [was, shown] = [before[axis]?.range, node.layout[axis]?.range];
    if (was && shown && String(was) !== String(shown)) layout[axis].range = [...shown];
  }
}

// To the latest figure's ranges. Plotly's own button goes back to the first figure's.
function resetAxes(node) {
  const changes = AXES.map((axis) => {
    const range = node.given[axis]?.range;
    return range ? [`${axis}.range`, [...range]] : [`${axis}.autorange`, node.given[axis]?.autorange ?? true];
  });
  Plotly.relayout(node, Object.fromEntries(changes));
}

// live.py appends charts/pictures.js, which does the saving.
function pictureButton(format) {
  const word = `<text x="18" y="13" text-anchor="middle" font-size="14" font-weight="600">${format.toUpperCase()}</text>`;
  return {
    name: format,
    title: `Save as ${format.toUpperCase()}`,
    icon: { svg: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 16" style="width: 2.25em" fill="#8a8f98">${word}</svg>` },
    click: (node) => savePicture(node, format, node.label),
  };
}
