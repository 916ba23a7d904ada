// Sliders, highlights and read-outs. Every figure is complete without this script.
for (const figure of document.querySelectorAll("figure")) {
  const all = (selector) => [...figure.querySelectorAll(selector)];
  const chosen = { series: null, point: null };

  function choose(kind, name) {
    chosen[kind] = chosen[kind] === name ? null : name;
    for (const button of all(`button[data-${kind}]`)) {
      button.setAttribute("aria-pressed", button.dataset[kind] === chosen[kind]);
    }
    for (const group of all("g[data-series], g[data-point]")) {
      const picked = chosen.point !== null && group.dataset.point === chosen.point;
      const inSeries = chosen.series === null ? chosen.point === null : group.dataset.series === chosen.series;
      group.classList.toggle("picked", picked);
      group.classList.toggle("dimmed", !picked && !inSeries);
      if (picked) group.parentNode.append(group); // to the front
    }
  }

  function slide(slider) {
    const stop = JSON.parse(slider.dataset.stops)[slider.value];
    figure.querySelector("output").textContent = stop;
    slider.setAttribute("aria-valuetext", stop);
    for (const point of all("g[data-states]")) {
      const state = point.dataset.states.split(" ")[slider.value];
      point.setAttribute("display", state === "-" ? "none" : "inline");
      if (state === "-") continue;
      const [x, y, side, shown] = state.split(",");
      const label = point.querySelector("text");
      point.setAttribute("transform", `translate(${x} ${y})`);
      label?.setAttribute("x", 6 * side);
      label?.setAttribute("text-anchor", side > 0 ? "start" : "end");
      label?.setAttribute("opacity", shown);
    }
  }

  figure.addEventListener("input", (event) => slide(event.target));
  figure.addEventListener("click", ({ target }) => {
    const point = target.closest("[data-point]");
    const key = target.closest("button[data-series]");
    const tip = target.closest("path")?.querySelector("title");
    if (point) choose("point", point.dataset.point);
    else if (key) choose("series", key.dataset.series);
    else if (tip) figure.querySelector(".readout").textContent = tip.textContent; // no hover on a phone
  });
}
