// Draws each chart at the width that it has, and lets a pointer or the keyboard read its marks.
const FURTHEST = 30; // pixels from the pointer to a mark that it reads
// `ast` interprets expressions, so the page's security policy need not allow eval.
const EMBEDDING = { mode: "vega-lite", renderer: "svg", ast: true, actions: false, tooltip: false, defaultStyle: false, logLevel: 1 };
let queue = Promise.resolve(); // one chart at a time, so that the page stays responsive

// The marks that can be read, with their places in the drawing. See chart.py.
function readable(item, x = 0, y = 0) {
  return (item.items ?? []).flatMap((mark) => mark.items.flatMap((each, i) => {
    if (mark.marktype === "group") return readable(each, x + (each.x ?? 0), y + (each.y ?? 0));
    if (each.cursor !== "pointer") return [];
    const place = (it) => [x + it.x + (it.width ?? 0) / 2, y + it.y + (it.height ?? 0) / 2];
    const isLine = mark.marktype === "line";
    const { x1, y1, x2, y2 } = each.bounds;
    return {
      row: each.datum,
      panel: Number(mark.name.match(/concat_(\d+)/)[1]),
      at: place(each),
      box: isLine ? null : [x + x1, y + y1, x + x2, y + y2],
      neighbours: isLine ? [mark.items[i - 1], mark.items[i + 1]].filter(Boolean).map(place) : [],
    };
  }));
}

// A point of a line owns the line as far as halfway to its neighbours. Centres break ties.
function distance({ at: [x, y], box, neighbours }, [px, py]) {
  const centre = Math.hypot(px - x, py - y);
  const toBox = box && Math.hypot(Math.max(box[0] - px, 0, px - box[2]), Math.max(box[1] - py, 0, py - box[3]));
  const toLines = neighbours.map(([nx, ny]) => {
    const [dx, dy] = [nx - x, ny - y];
    const share = Math.min(Math.max(((px - x) * dx + (py - y) * dy) / (dx * dx + dy * dy || 1), 0), 0.5);
    return Math.hypot(px - x - share * dx, py - y - share * dy);
  });
  return Math.min(toBox ?? centre, ...toLines) + centre / 100;
}

function enliven(chart) {
  const { spec, zoom, stops, margin, isSquare } = JSON.parse(document.getElementById(`chart-${chart.dataset.chart}`).text);
  const plot = chart.querySelector(".chart-plot");
  const [canvas, ring, says] = plot.children;
  const input = (name) => chart.querySelector(`input[name=${name}]`);
  const pressed = (name) => [...chart.querySelectorAll(`[name=${name}][aria-pressed=true]`)].map((b) => Number(b.value));
  const names = spec.params.find((param) => param.name === "names").value;
  let view, marks = [], current, drawnWidth = 0;

  async function draw() {
    const room = chart.clientWidth;
    if (!room || room === drawnWidth) return;
    drawnWidth = room;
    const laid = structuredClone(spec);
    laid.columns = Math.max(1, Math.min(Math.floor(room / 380), laid.concat.length, 2));
    const width = Math.min(Math.floor(room / laid.columns) - margin, 560);
    for (const panel of laid.concat) {
      panel.width = isSquare ? Math.max(panel.width, Math.min(width, 440)) : width;
      if (isSquare) panel.height = panel.width;
      for (const layer of panel.layer) {
        for (const channel of Object.values(layer.encoding)) {
          if (channel.field === "series" && channel.legend) channel.legend = null; // the buttons serve
        }
      }
    }
    laid.params.find((param) => param.name === "room").value = laid.concat[0].width;
    laid.background = null;
    view?.finalize();
    ({ view } = await vegaEmbed(canvas, laid, EMBEDDING));
    chart.classList.add("is-live");
    await update();
  }

  async function update() {
    view.signal("picked", pressed("series"));
    if (isSquare) view.signal("chosen", pressed("word"));
    if (stops.length) view.signal("stop", Number(input("stop").value));
    if (zoom.length) {
      const [from, to] = [input("from"), input("to")].map((end) => zoom[end.value][0]);
      view.signal("zoom", from === zoom[0][0] && to === zoom.at(-1)[0] ? null : [from, to]);
    }
    await view.runAsync();
    const [x, y] = view.origin();
    const { left, top } = view.padding();
    marks = readable(view.scenegraph().root.items[0], x + left, y + top);
    show(current && marks.findLast((mark) => identity(mark) === identity(current)));
    chart.removeAttribute("aria-busy");
  }

  function enqueue(work) {
    chart.setAttribute("aria-busy", "true");
    queue = queue.then(work).catch(console.error).then(() => new Promise((next) => setTimeout(next)));
  }

  const identity = ({ panel, row }) => `${panel} ${row.series} ${row.says}`;

  function scale() {
    const svg = canvas.querySelector("svg");
    return svg.getBoundingClientRect().width / svg.viewBox.baseVal.width;
  }

  function show(mark) {
    current = mark;
    ring.hidden = !mark;
    const words = mark ? [spec.concat[mark.panel].title?.text, names[mark.row.series], mark.row.says] : [];
    const sentence = words.filter(Boolean).join(" · ");
    if (says.textContent !== sentence) says.textContent = sentence;
    if (!mark) return;
    const [x, y] = mark.at.map((value) => value * scale());
    const left = Math.max(0, Math.min(x - says.offsetWidth / 2, plot.clientWidth - says.offsetWidth));
    const above = y - says.offsetHeight - 14;
    Object.assign(ring.style, { left: `${x}px`, top: `${y}px` });
    Object.assign(says.style, { left: `${left}px`, top: `${above < 0 ? y + 14 : above}px` });
  }

  function under({ clientX, clientY }) {
    const { left, top } = plot.getBoundingClientRect();
    const pointer = [(clientX - left) / scale(), (clientY - top) / scale()];
    let [nearest, least] = [undefined, FURTHEST];
    for (const mark of marks) {
      const far = distance(mark, pointer);
      if (far <= least) [nearest, least] = [mark, far];
    }
    return nearest;
  }

  function toggle(button) {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    enqueue(update);
  }

  function choose(mark) {
    show(mark);
    if (mark && isSquare) toggle(chart.querySelector(`[name=word][value="${mark.row.word}"]`));
  }

  // Left and right move along a series. Up and down move to the next one, or the next panel.
  function stepped(key) {
    const once = [...new Map(marks.map((mark) => [identity(mark), mark])).values()];
    const lines = [...Map.groupBy(once, ({ panel, row }) => `${panel} ${row.series}`).values()];
    const line = lines.findIndex((each) => each.some((mark) => current && identity(mark) === identity(current)));
    if (line < 0) return key === "End" ? lines[0]?.at(-1) : lines[0]?.[0];
    const all = lines.flat();
    const place = (among) => among.findIndex((mark) => identity(mark) === identity(current));
    const across = (by) => {
      const next = lines.length > 1 ? lines.at((line + by) % lines.length) : null;
      return next ? next[Math.min(place(lines[line]), next.length - 1)] : along(by);
    };
    const along = (by) => all.at((place(all) + by) % all.length);
    return {
      ArrowRight: along(1), ArrowLeft: along(-1), ArrowDown: across(1), ArrowUp: across(-1),
      Home: lines[line][0], End: lines[line].at(-1),
    }[key];
  }

  plot.addEventListener("pointermove", (event) => event.pointerType === "mouse" && show(under(event)));
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && document.activeElement !== plot && show());
  plot.addEventListener("click", (event) => choose(under(event)));
  plot.addEventListener("blur", () => show());
  plot.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") show();
    else if (event.key === "Enter") choose(current);
    else if (/^(Arrow|Home|End)/.test(event.key)) show(stepped(event.key));
    else return;
    event.preventDefault();
    if (current) ring.scrollIntoView({ block: "nearest" });
  });
  chart.addEventListener("click", ({ target }) => target.closest("button") && toggle(target.closest("button")));
  chart.addEventListener("input", ({ target }) => {
    if (target.name === "from") target.value = Math.min(target.value, input("to").value - 1);
    if (target.name === "to") target.value = Math.max(target.value, Number(input("from").value) + 1);
    const shown = target.name === "stop" ? stops[target.value] : zoom[target.value][1];
    target.setAttribute("aria-valuetext", shown);
    target.nextElementSibling.textContent = shown;
    enqueue(update);
  });
  new ResizeObserver(() => chart.clientWidth && chart.clientWidth !== drawnWidth && enqueue(draw)).observe(chart);
}

if (window.vegaEmbed) document.querySelectorAll(".chart").forEach(enliven);
