// Times a drag on either side alike: from the pointer's event to the frame in which the other charts changed.
window.moves = {
  async start(brushed, others) {
    await window.board.shown;
    await window.dashlake?.ready;
    await window.dashlake?.idle();
    this.others = others;
    const boxes = Array.from(window.board.bars(brushed), (bar) => bar.getBoundingClientRect());
    const tallest = boxes.reduce((best, box) => (box.height > best.height ? box : best));
    const middles = boxes.map((box) => box.x + box.width / 2).sort((a, b) => a - b);
    return [middles, tallest.y + tallest.height / 2];
  },

  /** `done` then resolves to the time of the next move. */
  expect() {
    const moved = new Promise((resolve) =>
      addEventListener("pointermove", (event) => resolve(event.timeStamp), { capture: true, once: true }),
    );
    const changed = (name) =>
      new Promise((resolve) => {
        new MutationObserver((_, observer) => resolve(observer.disconnect())).observe(
          window.board.marks(name),
          {
            subtree: true,
            childList: true,
            attributeFilter: ["d"],
          },
        );
      });
    this.done = moved.then(async (start) => {
      await Promise.all(this.others.map(changed));
      await new Promise(requestAnimationFrame);
      return performance.now() - start;
    });
  },
};
