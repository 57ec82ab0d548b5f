// Names for Bokeh's axes and tooltips, and the page's controls. Users' text is only ever set as text.
const finedeme = (() => {
  const data = JSON.parse(document.getElementById("data").textContent);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const model = (name) => Bokeh.documents[0].get_model_by_name(name);
  const number = (value) => String(Number(value.toPrecision(4)));
  const LINE = 13; // pixels that a name needs
  const ROOM = { rows: 255, tracks: 255, columns: 98 }; // pixels that it may take

  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = "11px helvetica";
  function shorten(text, pixels) {
    const letters = [...text.replace(/\s/g, " ")];
    let shown = letters.join("");
    for (let keep = Math.min(letters.length, 60); ruler.measureText(shown).width > pixels; keep--) {
      const tail = Math.ceil(keep / 4);
      shown = `${letters.slice(0, keep - tail).join("")}…${letters.slice(-tail).join("")}`;
    }
    return shown;
  }

  // Samples once there is room for them, and until then as many groups as fit, largest first.
  function ticks(key, which, from, to, pixels) {
    const side = data.maps[key][which];
    const [start, end] = [Math.min(from, to), Math.max(from, to)];
    const gap = (LINE * (end - start)) / pixels;
    side.shown = new Map();
    if (side.grouped && gap <= 1 && (which === "columns" || end - start < side.names.length)) {
      for (let i = Math.floor(start); i < end; i++) side.shown.set(i + 0.5, side.names[i]);
    } else {
      const parts = side.groups
        .map((name, i) => [name, Math.max(side.edges[i], start), Math.min(side.edges[i + 1], end)])
        .filter(([, first, last]) => last > first)
        .sort((a, b) => b[2] - b[1] - (a[2] - a[1]));
      for (const [name, first, last] of parts) {
        const centre = (first + last) / 2;
        if ([...side.shown.keys()].every((other) => Math.abs(other - centre) >= gap)) {
          side.shown.set(centre, which === "columns" ? name.split(" ")[0] : name);
        }
      }
    }
    return [...side.shown.keys()].filter((at) => at >= start && at <= end).sort((a, b) => a - b);
  }

  function tick(key, which, at) {
    return shorten(data.maps[key][which].shown?.get(at) ?? "", ROOM[which]);
  }

  function describe(side, index, block) {
    const first = index * block;
    const last = Math.min(first + block, side.names.length) - 1;
    const group = (i) => side.groups[side.edges.findIndex((edge) => edge > i) - 1];
    const range = (name) => [...new Set([name(first), name(last)])].join(" to ");
    const names = range((i) => side.names[i]);
    return `${side.title}: ${names}${side.grouped ? ` in ${range(group)}` : ""}`;
  }

  function cell(key, { x, y }) {
    const map = data.maps[key];
    const [row, column] = [Math.floor(y / map.block[0]), Math.floor(x / map.block[1])];
    const image = model(key).renderers[0].data_source.data.image[0];
    const value = image[row * image.shape[1] + column];
    const chunks = map.rowMeans ? ` (${number(value * map.rowMeans[row])} chunks)` : "";
    return [
      describe(map.rows, row, map.block[0]),
      describe(map.columns, column, map.block[1]),
      `${map.title}: ${Number.isFinite(value) ? number(value) + chunks : "none"}`,
    ].join("\n");
  }

  function sample(index) {
    const label = data.labels.length ? ` (${data.labels[index]})` : "";
    return `${data.names[index]}${label} in ${data.populations[index]}`;
  }

  for (const key of all(".key")) {
    const { low, high } = data.maps[key.dataset.map];
    const show = (top) => (key.querySelector(".high").value = number(top));
    key.querySelector(".low").value = number(low);
    show(high);
    key.querySelector("input").addEventListener("input", ({ target }) => {
      const top = low + (high - low) * 2 ** target.valueAsNumber;
      model(`${key.dataset.map}-colours`).high = top;
      show(top);
    });
  }

  for (const choice of all("input[type=radio]")) {
    choice.addEventListener("change", () => {
      const { name, value } = choice;
      for (const part of all(`[data-${name}]`)) part.hidden = part.dataset[name] !== value;
      if (name === "marking") mark(data.markings[value]);
    });
  }

  function mark(groups) {
    const [fill_color, marker] = [[], []].map(() => Array(data.names.length));
    for (const [members, colour, shape] of groups) {
      for (const i of members) [fill_color[i], marker[i]] = [colour, shape];
    }
    for (const name of ["pca-0", "pca-2"]) {
      const source = model(name).renderers[0].data_source;
      source.data = { ...source.data, fill_color, marker };
    }
  }

  function cut(k) {
    const { tree } = data;
    const made = tree.k - k;
    const merged = new Set(tree.merges.slice(0, made).flat());
    const nodes = [...Array(tree.k + made).keys()]
      .filter((node) => !merged.has(node))
      .sort((a, b) => tree.spans[a][0] - tree.spans[b][0]);
    const cells = all("#table-populations td.group");
    const body = document.querySelector("#table-groups tbody");
    body.replaceChildren();
    nodes.forEach((node, index) => {
      const [first, last] = tree.spans[node];
      const paint = (td) => {
        td.className = "text group";
        td.textContent = `G${index + 1}`;
        td.style.setProperty("--colour", data.colours[index % data.colours.length]);
      };
      cells.slice(first, last + 1).forEach(paint);
      const row = body.insertRow();
      paint(row.insertCell());
      row.insertCell().textContent = tree.sizes[node];
      row.insertCell().textContent = tree.support[node];
      const texts = [tree.ids.slice(first, last + 1).join(" ")];
      if (data.labels.length) texts.push(tree.names[node]);
      for (const textContent of texts) Object.assign(row.insertCell(), { className: "text", textContent });
    });
    document.getElementById("groups").hidden = made === 0;
    const line = document.getElementById("cut-line");
    if (line) {
      const forks = [line.ownerSVGElement.width.baseVal.value, ...all(".tree text").map((text) => +text.getAttribute("x")), 0];
      for (const end of ["x1", "x2"]) line.setAttribute(end, (forks[made] + forks[made + 1]) / 2);
      line.toggleAttribute("hidden", made === 0);
      document.getElementById("cut-option").textContent = k;
    }
  }

  const controls = all("#cut, #cut-number");
  for (const control of controls) {
    control.addEventListener("input", () => {
      if (!control.value || !control.checkValidity()) return;
      for (const other of controls) other.value = control.value;
      cut(control.valueAsNumber);
    });
  }
  cut(controls[0]?.valueAsNumber ?? data.tree.k);

  return { ticks, tick, cell, sample };
})();
