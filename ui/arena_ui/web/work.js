// A page that answered a form is reloaded as a view, so that its action is not sent again.
history.replaceState(null, "", location.href);

let isEdited = false;
addEventListener("input", () => {
  isEdited = true;
  document.getElementById("estimate")?.remove();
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
