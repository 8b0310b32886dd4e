// Saves a figure as a file of its own.
document.addEventListener("click", ({ target }) => {
  if (!target.matches("button.save")) return;
  const figure = target.closest("figure");
  const svg = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.download = `${figure.dataset.title.replace(/[^\p{L}\p{N}._-]+/gu, "_")}.svg`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});
