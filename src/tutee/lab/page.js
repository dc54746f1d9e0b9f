// What the lab's page does in the browser. The server decides everything else.

// Takes the user to a control, and unfolds its table if need be.
Shiny.addCustomMessageHandler("point", ({ selector }) => {
  const control = document.querySelector(selector);
  control.closest("details")?.setAttribute("open", "");
  if (control.closest(".sidebar-collapsed") && control.closest(".sidebar")) {
    document.querySelector(".collapse-toggle").click();
  }
  control.focus({ focusVisible: true });
  control.scrollIntoView({ block: "center" });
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
