document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);

addEventListener("DOMContentLoaded", () => {
  if (document.querySelector(".plot")) {
    document.head.append(Object.assign(document.createElement("script"), { src: "/plots.js" }));
  }
  if (document.querySelector("[data-live]")) setTimeout(refresh, 2000);
});

async function refresh() {
  const reply = document.hidden ? null : await fetch(location.href).catch(() => null);
  if (reply && reply.status < 500) {
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    for (const old of document.querySelectorAll("[data-live]")) {
      const now = fresh.getElementById(old.id);
      const isWriting = [...document.querySelectorAll("textarea")].some((box) => box.value !== box.defaultValue);
      if (!now?.hasAttribute("data-live")) {
        if (!isWriting) return location.reload();
      } else if (!old.querySelector("input:focus, textarea:focus, select:focus")) old.replaceWith(now);
    }
  }
  setTimeout(refresh, 2000);
}

// After Back, a browser puts the last choice into a filter, above the figures of the choice before it.
const filters = () => document.querySelectorAll("form:not([method], [data-pick])");
addEventListener("pageshow", ({ persisted }) => persisted && filters().forEach((form) => form.reset()));
addEventListener("DOMContentLoaded", () => {
  for (const form of filters()) {
    form.setAttribute("action", location.pathname); // or it would keep a #place from the address
    form.setAttribute("autocomplete", "off");
  }
});
addEventListener("change", ({ target }) => target.matches("[data-submit]") && target.form.requestSubmit());

// A second tap must not send an action twice.
let sent = null;
addEventListener("pageshow", () => (sent = null));
addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (sent === event.target || (question && !confirm(question))) return event.preventDefault();
  sent = event.target;
  if (!sent.matches("[data-two-steps]")) return;
  event.preventDefault();
  sendInPlace(sent, event.submitter);
});

// A form that first shows what it would do. It stays on the page with its files, and an edit ends what was shown.
let edits = 0;
addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-two-steps]")) return;
  edits += 1;
  document.getElementById("outcome").replaceChildren();
});
async function sendInPlace(form, button) {
  const [outcome, body, before] = [document.getElementById("outcome"), new FormData(form, button), edits];
  const say = (text, tone) => Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: text });
  outcome.replaceChildren(say("Working…", "info"));
  const to = form.getAttribute("action") ?? location.href;
  const reply = await fetch(to, { method: "POST", body, headers: { accept: "text/html" } }).catch(() => null);
  const fresh = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
  sent = null;
  if (reply?.redirected) return location.assign(reply.url);
  if (edits !== before && body.get("action") !== "confirm") return;
  const lost = "The site did not answer. If the file is very large, or has changed since you chose it, choose it again.";
  const alone = fresh.querySelector("[role=alert]") ?? say(fresh.body.textContent.slice(0, 300) || lost, "bad");
  outcome.replaceChildren(...(fresh.getElementById("outcome")?.childNodes ?? [alone]));
  outcome.scrollIntoView({ block: "nearest", behavior: "smooth" });
}
