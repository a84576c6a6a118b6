// The battle page's example prompts, keyboard shortcuts, prompt box and scrolling.
(() => {
  const find = (selector) => document.querySelector(`#battle ${selector}`);
  const box = () => find("#prompt textarea");
  const press = (id) => find(`#${id}`)?.checkVisibility({ visibilityProperty: true }) && find(`#${id}`).click();
  const write = (text) => {
    box().value = text;
    box().dispatchEvent(new Event("input", { bubbles: true }));
  };
  const hasKeyboard = matchMedia("(hover: hover)").matches;
  const VOTES = { 1: "vote-a", 2: "vote-tie", 3: "vote-both_bad", 4: "vote-b" };

  document.addEventListener("click", (event) => {
    const example = event.target.closest?.("#battle .example");
    if (!example) return;
    write(example.textContent);
    setTimeout(() => press("send"));
  });

  document.addEventListener("keydown", (event) => {
    if (!box() || event.ctrlKey || event.metaKey || event.repeat || event.isComposing) return;
    const isTyping = event.target.matches("textarea, input:not([type=radio])");
    if (event.altKey) {
      const ids = { KeyR: ["regenerate"], KeyN: ["new", "next"] }[event.code];
      ids?.forEach(press);
      if (ids) event.preventDefault();
    } else if (event.key === "Escape") {
      press("stop");
      box().blur();
    } else if (!isTyping && VOTES[event.key] && ["ready", "answering"].includes(find(".board").dataset.state)) {
      if (find(".board").dataset.state === "ready") press(VOTES[event.key]);
    } else if (!isTyping && /^\S$/u.test(event.key)) {
      box().focus({ preventScroll: true });
    }
  });

  let seen = "";
  new MutationObserver(() => {
    const board = find(".board");
    const now = board && JSON.stringify(board.dataset);
    if (!now || now === seen || !box()) return;
    seen = now;
    const { state, mode } = board.dataset;
    box().placeholder = { ready: "Ask a follow-up", voted: "Ask something new" }[state] ?? "Ask anything";
    // A prompt leaves the box only once a battle has taken it, and comes back if that battle fails.
    const asked = find(".board .asked")?.textContent;
    if (state !== "failed" && box().value === asked) write("");
    if (state === "failed" && !box().value) write(asked);
    if (state === "answering") box().blur(); // frees the number keys, and a phone's screen
    if (state === "answering" || (state === "ready" && mode === "stored")) {
      const start = find("#earlier .turn") && mode !== "stored" ? board : document.body;
      start.scrollIntoView({ behavior: "smooth", block: "start" });
    }
    if (state === "voted" || state === "failed") {
      board.lastElementChild.scrollIntoView({ behavior: "smooth", block: "nearest" });
    }
    if (hasKeyboard && ["empty", "voted", "failed"].includes(state)) box().focus({ preventScroll: true });
  }).observe(document.documentElement, { subtree: true, childList: true, attributeFilter: ["data-state", "data-mode", "data-at"] });
})();
