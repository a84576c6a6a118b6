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
  // A prompt can start with a digit, so where there is a prompt box, digits vote only after Esc.
  const arm = (isOn) => document.body.toggleAttribute("data-vote-keys", isOn);
  let sent = null; // it leaves the box only once a battle has taken it

  document.addEventListener("click", (event) => {
    arm(false);
    if (event.target.closest?.("#battle #send")) sent = box().value;
    const example = event.target.closest?.("#battle .example");
    if (!example) return;
    write(example.textContent);
    setTimeout(() => press("send"));
  });
  document.addEventListener("focusin", (event) => event.target === box() && arm(false));

  // This Enter belongs to an input method. Safari ends the composition first, and leaves only the key code.
  const isComposing = (event) => event.isComposing || event.keyCode === 229;
  for (const kind of ["keydown", "keypress"]) {
    const beforeGradio = (event) => {
      if (event.target !== box()) return;
      if (isComposing(event)) event.stopPropagation();
      else if (event.key === "Enter" && !event.shiftKey) sent = box().value;
    };
    document.addEventListener(kind, beforeGradio, true);
  }

  document.addEventListener("keydown", (event) => {
    if (!box() || event.ctrlKey || event.metaKey || event.repeat || isComposing(event)) return;
    const isTyping = event.target.matches("textarea, input:not([type=radio])");
    const { state, mode } = find(".board").dataset;
    const digitsVote = mode === "stored" || document.body.hasAttribute("data-vote-keys");
    if (event.altKey) {
      if (isTyping && !/^[a-z]$/i.test(event.key)) return; // on a Mac, Alt+N begins an ñ
      const ids = { KeyR: ["regenerate"], KeyN: ["new", "next"] }[event.code];
      ids?.forEach(press);
      if (ids) event.preventDefault();
    } else if (event.key === "Escape") {
      if (state === "answering") press("stop");
      if (state !== "ready" || mode === "named") return;
      box().blur();
      arm(true);
    } else if (!isTyping && digitsVote && VOTES[event.key]) {
      if (state === "ready") press(VOTES[event.key]);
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
    const { state, mode, unanswered } = board.dataset;
    arm(false);
    box().placeholder = { ready: "Ask a follow-up", voted: "Ask something new" }[state] ?? "Ask anything";
    for (const part of ["#modes", "#pickers"]) find(part)?.toggleAttribute("inert", state === "answering");
    if (unanswered) {
      if (!box().value.includes(unanswered)) write([unanswered, box().value].filter(Boolean).join("\n"));
      sent = null;
    } else if (sent && find(".board .asked")?.textContent === sent) {
      if (box().value.startsWith(sent)) write(box().value.slice(sent.length));
      sent = null;
    }
    if (state === "answering" || (state === "ready" && mode === "stored")) {
      const start = find("#earlier .turn") && mode !== "stored" ? board : document.body;
      start.scrollIntoView({ behavior: "smooth", block: "start" });
    } else {
      find(".board > .notice")?.scrollIntoView({ behavior: "smooth", block: "nearest" });
    }
    if (!hasKeyboard && state === "answering") box().blur(); // frees a phone's screen
    if (hasKeyboard && !document.activeElement.closest("#pickers")) box().focus({ preventScroll: true });
  }).observe(document.documentElement, { subtree: true, childList: true, attributeFilter: ["data-state", "data-mode", "data-at", "data-unanswered"] });
})();
