// The same members as mosaic.js gives, over a built site's page.
window.board = {
  shown: new Promise((resolve) => {
    new PerformanceObserver((marks) => {
      if (marks.getEntriesByName("dashlake:first-chart").length) resolve();
    }).observe({ type: "mark" });
  }),
  firstChart: () => performance.getEntriesByName("dashlake:first-chart")[0].startTime,
  async brush(name, low, high) {
    await window.dashlake.setInput("pick", { [name]: { range: [low, high] } });
    await window.dashlake.idle();
  },
  marks: (name) => document.querySelector(`[data-viz="${name}"] .mark-rect.role-mark`),
  bars: (name) => window.board.marks(name).children,
  counts: async (name) => (await window.dashlake.drawn(name)).rows,
};
