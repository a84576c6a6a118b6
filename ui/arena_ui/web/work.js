
// A page that answered a form is reloaded as a view, so that its action is not sent again.
history.replaceState(null, "", location.href);

let isEdited = false;
addEventListener("input", ({ target }) => {
  isEdited = true;
  const form = target.form;
  if (!form?.matches("[data-in-address]")) return;
  if (target.name === "file" && target.files.length) form.benchmark.value = "";
  if (target.name === "benchmark" && target.value) form.file.value = "";
  const typed = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value);
  history.replaceState(null, "", `?${new URLSearchParams(typed)}`);
});

function describe() {
  const about = document.getElementById("about");
  if (about) about.textContent = document.querySelector("[name=benchmark] :checked").dataset.hint;
  for (const button of document.querySelectorAll("[data-pick] button")) {
    button.disabled = button.form.querySelectorAll(":checked").length < 2;
  }
}
addEventListener("input", describe);
addEventListener("pageshow", () => {
  describe();
  // The way back to the list keeps its filters and its page.
  if (document.querySelector("[data-list]")) sessionStorage.runs = location.search.replace(/[?&]said=\w+$/, "");
  const back = document.querySelector("[data-to-list]");
  if (back && !/[?&]run=/.test(sessionStorage.runs ?? "")) back.search = sessionStorage.runs ?? "";
});

// Work may be resumed, started or deleted elsewhere while this page shows nothing going.
setInterval(async () => {
  const notice = document.getElementById("changed");
  if (!notice?.hidden || document.hidden) return;
  const reply = await fetch(notice.dataset.from, { headers: { accept: "application/json" } }).catch(() => null);
  if (!reply?.ok || (await reply.json()) === notice.dataset.pulse) return;
  if (isEdited) notice.hidden = false;
  else location.reload();
}, 3000);
