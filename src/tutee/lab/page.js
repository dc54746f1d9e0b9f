// What the lab's page does in the browser. The server decides everything else.

// Takes the user to a control, and unfolds its table and the sidebar if need be.
Shiny.addCustomMessageHandler("point", ({ selector }) => {
  const control = document.querySelector(selector);
  const point = () => {
    control.focus({ focusVisible: true });
    control.scrollIntoView({ block: "center" });
  };
  control.closest("details")?.setAttribute("open", "");
  const folded = control.closest(".sidebar-collapsed > .sidebar");
  if (!folded) return point();
  folded.addEventListener("bslib.sidebar", point, { once: true }); // Sent once it has slid open.
  document.querySelector(".collapse-toggle").click();
});

Shiny.addCustomMessageHandler("save", ({ name, text }) => {
  const href = `data:application/toml;charset=utf-8,${encodeURIComponent(text)}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
});

// Within `.single-click`, a double click counts as one.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest(".single-click")) event.stopPropagation();
  },
  { capture: true },
);

$(document).on("shiny:disconnected", () => {
  $("#disconnected").prop("hidden", false);
  $("#notice").prop("hidden", true);
  $("input, select, .action-button, .board button").prop("disabled", true);
});
