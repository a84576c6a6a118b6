for (const plot of document.querySelectorAll(".plot")) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  layout.font = { ...layout.font, color: getComputedStyle(plot).color };
  layout.dragmode = false;
  // Plotly centres a title under its axis and cuts off what does not fit, so a narrow page gets it as text.
  if (plot.clientWidth < 480 && layout.xaxis?.title?.text.length > 20) {
    const title = Object.assign(document.createElement("p"), { className: "note axis" });
    title.textContent = new DOMParser().parseFromString(layout.xaxis.title.text, "text/html").body.textContent;
    plot.after(title);
    delete layout.xaxis.title;
  }
  Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true }).then(() => {
    const dots = data.find((trace) => trace.meta?.labels);
    if (!dots) return;
    let width = null;
    const label = () => {
      if (width === plot._fullLayout.xaxis._length) return;
      width = plot._fullLayout.xaxis._length;
      Plotly.relayout(plot, { annotations: placedLabels(plot._fullLayout, dots) });
    };
    plot.on("plotly_afterplot", label);
    label();
  });
}

// Each label takes the nearest free place. One that finds none is left to the hover text.
function placedLabels({ xaxis, yaxis }, dots) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = "12px system-ui, sans-serif";
  const points = dots.x.map((x, at) => [xaxis.d2p(x), yaxis.d2p(dots.y[at])]);
  const taken = points.map(([x, y]) => [x - 5, y - 5, x + 5, y + 5]);
  const isFree = ([left, top, right, bottom]) =>
    left >= -1 && top >= -10 && right <= xaxis._length + 10 && bottom <= yaxis._length &&
    taken.every((box) => right <= box[0] || left >= box[2] || bottom <= box[1] || top >= box[3]);
  const ways = [[1, -1], [-1, -1], [1, 1], [-1, 1], [1, 0], [-1, 0], [0, -1], [0, 1]];
  return dots.meta.labels.flatMap(([at, text]) => {
    const [x, y] = points[at];
    const [wide, high] = [pen.measureText(text.replace(/&#?\w+;/g, "W")).width / 2 + 3, 9];
    for (const gap of [6, 20, 36, 54, 74]) {
      for (const [right, down] of ways) {
        const middle = Math.max(wide, Math.min(x + right * (gap + wide), xaxis._length - wide)); // in the plot
        const [ax, ay] = [middle - x, down * (gap + high - 4 * Math.abs(right))];
        const box = [x + ax - wide, y + ay - high, x + ax + wide, y + ay + high];
        const needsLine = Math.abs(ax - right * (gap + wide)) > 1; // or it would seem to be a neighbour's
        if (!isFree(box) || (needsLine && gap === 6)) continue;
        taken.push(box);
        const place = { xref: "paper", yref: "paper", x: x / xaxis._length, y: 1 - y / yaxis._length, ax, ay };
        const line = { arrowhead: 0, arrowwidth: 1, standoff: 5, arrowcolor: gap > 6 ? "#8894a8" : "rgba(0,0,0,0)" };
        return [{ text, borderpad: 0, ...place, ...line }];
      }
    }
    return [];
  });
}
