// Narrows the table of measures to those whose names hold the text.
document.querySelector("#filter")?.addEventListener("input", ({ target }) => {
  const text = target.value.trim().toLowerCase();
  for (const measure of document.querySelectorAll("#measures tbody")) {
    measure.hidden = !measure.rows[0].cells[0].textContent.toLowerCase().includes(text);
  }
});
