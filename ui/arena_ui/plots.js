for (const plot of document.querySelectorAll(".plot")) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  layout.font = { ...layout.font, color: getComputedStyle(plot).color };
  layout.dragmode = false;
  Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
}
