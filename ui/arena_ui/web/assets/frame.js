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
      if (!now?.hasAttribute("data-live")) return location.reload();
      if (!old.querySelector("input:focus, textarea:focus, select:focus")) old.replaceWith(now);
    }
  }
  setTimeout(refresh, 2000);
}

addEventListener("change", ({ target }) => target.matches("[data-submit]") && target.form.requestSubmit());

// A second tap must not send an action twice.
let sent = null;
addEventListener("pageshow", () => (sent = null));
addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (event.defaultPrevented || event.target.method !== "post") return;
  if (sent === event.target || (question && !confirm(question))) return event.preventDefault();
  sent = event.target;
});
